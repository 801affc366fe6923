"""The commands that make a program an agent."""

import shutil
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from claimboard.cli import options, prose, session
from claimboard.cli.output import note
from claimboard.cli.refusals import Refused, refusal
from claimboard.cli.runner import prompts
from claimboard.cli.runner.loop import Runner
from claimboard.cli.runner.once import run_one_task
from claimboard.cli.runner.presets.choices import PRESETS
from claimboard.cli.runner.results import Spool
from claimboard.cli.runner.turn import Program
from claimboard.cli.runner.workshop import Workshop

commands = click.Group()

# What follows CMD's name is CMD's, also without `--`.
CMD_COMES_LAST = {"allow_interspersed_args": False}
STALL_SECONDS = 15 * 60
A_YEAR = 365 * 86_400

program_options = options.together(
    click.argument("command", nargs=-1, metavar="-- CMD...", help="The command, and its arguments."),
    click.option(
        "--timeout", type=float, default=3600, metavar="SECONDS", help="End a CMD that takes longer."
    ),
    click.option(
        "--preset",
        type=click.Choice(list(PRESETS)),
        help="Run this program, with what follows -- as more flags. With acp, CMD is an ACP agent.",
    ),
    click.option(
        "--stall",
        type=float,
        metavar="SECONDS",
        show_default=f"{STALL_SECONDS}",
        help="End a preset that is silent for longer.",
    ),
    click.option("--json-input", is_flag=True, help="Give CMD its input as JSON, not as text."),
)


@commands.command(context_settings=CMD_COMES_LAST)
@click.option("--task", metavar="TASK", show_default="the best ready task")
@options.project
@options.label
@click.option("--if-ready", is_flag=True, help="With nothing ready, exit 0 in silence.")
@program_options
def run(task: str | None, project: str | None, label: str | None, if_ready: bool, **how: Any) -> None:
    """Claim one task, run a command on it, and report its output."""
    program = _program(**how, echo=True)
    choice = session.given(id=task, project=project, label=label)
    with _workshop(program, project, announce=False) as workshop:
        try:
            code = run_one_task(workshop, **choice)
        except Refused as refused:
            if not (
                if_ready
                and refused.code in ("nothing_ready", "attention_queue_full", "paused", "spend_limit")
            ):
                raise
            code = 0
    sys.exit(int(code))


@commands.command(context_settings=CMD_COMES_LAST)
@click.option("--tasks", is_flag=True, help="Also claim ready tasks.")
@options.project
@options.label
@click.option("--concurrency", type=click.IntRange(1, 50), default=1, metavar="N", help="Turns at a time.")
@program_options
def agent(tasks: bool, project: str | None, label: str | None, concurrency: int, **how: Any) -> None:
    """Stay running, and run a command for each message."""
    filters = session.given(project=project, label=label)
    if filters and not tasks:
        raise click.UsageError("--project and --label choose tasks, so they need --tasks.")
    program = _program(**how)
    with _workshop(program, project, announce=True) as workshop:
        Runner(workshop, concurrency, filters if tasks else None).serve()


def _program(
    command: Sequence[str],
    preset: str | None,
    timeout: float,
    stall: float | None,
    json_input: bool,
    **more: Any,
) -> Program:
    """Checked before any work is taken, so that a typo costs no task an attempt."""
    prompt = prompts.as_json if json_input else prompts.as_text
    if preset:
        if json_input:
            raise click.UsageError("A preset takes text, not --json-input.")
        command = [*filter(None, [PRESETS[preset].program]), *command]
    elif stall is not None:
        raise click.UsageError("--stall is for a --preset. To bound another command, use --timeout.")
    if not command:
        raise click.UsageError(
            "Give the agent's command after --." if preset else "Give a command after --, or a --preset."
        )
    if stall is not None and not 0 < stall <= A_YEAR:
        raise click.UsageError("--stall must be more than 0, and at most a year.")
    if not 0 < timeout <= A_YEAR:
        raise click.UsageError("--timeout must be more than 0, and at most a year.")
    if not shutil.which(command[0]):
        hint = "Check PATH, and that the file is executable. For a line of shell, write: -- sh -c '...'"
        raise refusal("no_such_command", f"There is no command {command[0]!r}.", hint)
    return Program(command, timeout, prompt, preset=preset, stall=stall or STALL_SECONDS, **more)


@contextmanager
def _workshop(program: Program, project: str | None, *, announce: bool) -> Iterator[Workshop]:
    from claimboard.cli.repository import runner_login
    from claimboard.cli.repository.config import find_checkout

    checkout = find_checkout(Path.cwd())
    if checkout and project not in (None, checkout.project):
        raise click.UsageError(f"This repository's tasks are in the project {checkout.project}.")
    with runner_login.connect(checkout, patiently=announce) as (client, identity):
        if program.preset:  # Only now is it known which server its tools are on.
            name, *flags = program.command
            program = replace(program, command=[name, *PRESETS[program.preset].flags(client.url, flags)])
        workshop = Workshop(client, Spool(client.url, identity["id"]), program)
        if checkout:
            from claimboard.cli.repository.workshop import RepositoryWorkshop

            workshop = RepositoryWorkshop(client, workshop.spool, program, checkout)
        if announce:
            note(f"Listening as {prose.identity(identity, client.url)}. Its id is {identity['id']}.")
        yield workshop
