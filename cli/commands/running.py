"""The commands that make a program an agent."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal

import typer

from cli import prose, session
from cli.arguments import Label, Project
from cli.client import Client
from cli.output import note
from cli.patience import Patient
from cli.refusals import Refused, refusal
from cli.runner import presets, prompts
from cli.runner.loop import Runner
from cli.runner.once import run_one_task
from cli.runner.results import Spool
from cli.runner.turn import Program

commands = typer.Typer()

# What follows CMD's name is CMD's, also without `--`.
CMD_COMES_LAST = {"allow_interspersed_args": False}
Command = Annotated[
    list[str] | None, typer.Argument(metavar="-- CMD...", help="The command, and its arguments.")
]
Preset = Annotated[
    Literal["claude", "codex"] | None,
    typer.Option(help="Run this program. What follows -- is added to its flags."),
]
Timeout = Annotated[float, typer.Option(metavar="SECONDS", help="End a CMD that takes longer.")]
JsonInput = Annotated[bool, typer.Option("--json-input", help="Give CMD its input as JSON, not as text.")]
A_YEAR = 365 * 86_400


@commands.command(context_settings=CMD_COMES_LAST)
def run(
    command: Command = None,
    task: Annotated[
        str | None, typer.Option("--task", metavar="TASK", show_default="the best ready task")
    ] = None,
    project: Project = None,
    label: Label = None,
    if_ready: Annotated[
        bool, typer.Option("--if-ready", help="With nothing ready, exit 0 in silence.")
    ] = False,
    timeout: Timeout = 3600,
    preset: Preset = None,
    json_input: JsonInput = False,
) -> None:
    """Claim one task, run a command on it, and report its output."""
    program = _program(command, preset, timeout, json_input, echo=True)
    with _as_agent(announce=False) as (client, spool):
        try:
            code = run_one_task(
                client, spool, program, **session.given(id=task, project=project, label=label)
            )
        except Refused as refused:
            if not (if_ready and refused.code in ("nothing_ready", "attention_queue_full")):
                raise
            code = 0
    raise typer.Exit(int(code))


@commands.command(context_settings=CMD_COMES_LAST)
def agent(
    command: Command = None,
    tasks: Annotated[bool, typer.Option("--tasks", help="Also claim ready tasks.")] = False,
    project: Project = None,
    label: Label = None,
    concurrency: Annotated[int, typer.Option(min=1, max=50, metavar="N", help="Turns at a time.")] = 1,
    timeout: Timeout = 3600,
    preset: Preset = None,
    json_input: JsonInput = False,
) -> None:
    """Stay running, and run a command for each message."""
    filters = session.given(project=project, label=label)
    if filters and not tasks:
        raise typer.BadParameter("--project and --label choose tasks, so they need --tasks.")
    # Commands that share a working directory cannot be told apart by its commits.
    program = _program(command, preset, timeout, json_input, names_commit=concurrency == 1)
    with _as_agent(announce=True) as (client, spool):
        Runner(client, spool, program, concurrency, filters if tasks else None).serve()


def _program(
    command: list[str] | None, preset: str | None, timeout: float, json_input: bool, **options: Any
) -> Program:
    """Checked before any work is taken, so that a typo costs no task an attempt."""
    prompt = prompts.as_json if json_input else prompts.as_text
    if preset:
        if json_input:
            raise typer.BadParameter("A preset takes text, not --json-input.")
        command, prompt = presets.command(preset, session.server_url(), command or []), presets.prompt
    if not command:
        raise typer.BadParameter("Give a command after --, or a --preset.")
    if not 0 < timeout <= A_YEAR:
        raise typer.BadParameter("--timeout must be more than 0, and at most a year.")
    if not shutil.which(command[0]):
        hint = "Check PATH, and that the file is executable. For a line of shell, write: -- sh -c '...'"
        raise refusal("no_such_command", f"There is no command {command[0]!r}.", hint)
    return Program(command, timeout, prompt, **options)


@contextmanager
def _as_agent(*, announce: bool) -> Iterator[tuple[Client, Spool]]:
    with session.connect() as client:
        identity = (Patient(client) if announce else client).call("whoami")
        if identity["kind"] != "agent":
            hint = "`claimboard agents add NAME` prints an agent's token. Put that in CLAIMBOARD_TOKEN."
            raise refusal("forbidden", "This is a person's token, and commands run as agents.", hint)
        if announce:
            note(f"Listening as {prose.identity(identity, client.url)}. Its id is {identity['id']}.")
        yield client, Spool(client.url, identity["id"])
