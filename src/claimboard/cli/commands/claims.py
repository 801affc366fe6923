"""The claim loop, a step at a time. The lease travels in the environment, so two scripts never share one."""

import re
import shlex
from typing import Any

import click

from claimboard.cli import options, prose, session
from claimboard.cli.options import json_argument, text_or_input
from claimboard.cli.output import note, report, say, when
from claimboard.cli.prose import Json, item, joined, section
from claimboard.cli.refusals import refusal
from claimboard.cli.session import LEASE_TOKEN, RUN_ID, lease_environment

commands = click.Group()

lease_options = options.together(
    click.option("--task", metavar="TASK", help="Refuse if the lease is on another."),
    click.option("--run", envvar=RUN_ID, show_envvar=True, metavar="ID"),
    click.option("--lease", envvar=LEASE_TOKEN, show_envvar=True, metavar="TOKEN"),
)


def _holder(run: str | None, lease: str | None, task: str | None) -> Json:
    if not (run and lease):
        hint = 'Run the export line that `claimboard claim` printed, or start with eval "$(claimboard claim --env)".'
        raise refusal("invalid_argument", f"{RUN_ID} and {LEASE_TOKEN} do not name a lease.", hint)
    return {"runId": run, "leaseToken": lease, "id": task}


def _words(text: str) -> str:
    """Catches `claimboard complete T-42`, which would report "T-42" on whatever task the lease is for."""
    if re.fullmatch("T-[0-9]+", text, re.IGNORECASE):
        raise click.UsageError(f"{text} is a task's key, where words are wanted. The lease names the task.")
    return text_or_input(text)


@commands.command()
@options.project
@options.as_json
def work(project: str | None, as_json: bool) -> None:
    """Show what you hold, what came back for you, and what is ready."""
    mine = session.call("get_my_work", project=project)
    text = joined(
        section("Holding", map(prose.stub, mine["holding"])),
        section("Waiting for a person", (item(q["key"], q["question"]) for q in mine["waitingOnHuman"])),
        section("Answered", (item(q["key"], q["answer"]) for q in mine["answers"])),
        section("Approved", (item(approval["key"], approval["step"]) for approval in mine["approvals"])),
        section("Overdue", map(prose.stub, mine["overdue"])),
        section("Due soon", map(prose.stub, mine["dueSoon"])),
        section("Ready", map(prose.stub, mine["ready"])),
        mine.get("mail") and f"Messages: {mine['mail']}. `claimboard mail` reads them.",
        "" if mine["canStart"] else "The Inbox is full, so no new task can be started.",
    )
    report(mine, as_json, text or "Nothing is ready.")


@commands.command()
@click.argument("id", metavar="[TASK]", required=False, help="By default, the best ready task.")
@options.project
@options.label
@click.option("--resume", is_flag=True, help="Return to your run, whose token you lost.")
@click.option("--env", is_flag=True, help="Print only the lease, for a shell's eval.")
@options.as_json
def claim(env: bool, as_json: bool, **choice: Any) -> None:
    """Claim a task, and print it with its lease."""
    claimed = session.call("start_task", **choice)
    exports = "export " + shlex.join(f"{name}={value}" for name, value in lease_environment(claimed).items())
    if env:
        note(prose.briefing(claimed))
        return say(exports)
    advice = f"Run this line, and then `claimboard progress` at least every {claimed['renewEverySeconds']} s:"
    return report(claimed, as_json, f"{prose.briefing(claimed)}\n\n{advice}\n{exports}")


@commands.command()
@click.argument("text", metavar="[NOTE]", required=False, help=options.DASH_READS_INPUT)
@click.option("--relayed-answer", help="What the person answered elsewhere.")
@lease_options
@options.as_json
def progress(text: str | None, relayed_answer: str | None, as_json: bool, **lease: str | None) -> None:
    """Renew your lease, and print new answers and comments."""
    holder = _holder(**lease)
    news = session.call("report_progress", **holder, note=text and _words(text), relayedAnswer=relayed_answer)
    text = joined(
        f"The lease ends {when(news['leaseExpiresAt'])}.",
        section("Answers", map(prose.question, news["answers"])),
        section("Comments", map(prose.comment, news["comments"])),
    )
    report(news, as_json, text)


@commands.command()
@click.argument("question", help=options.DASH_READS_INPUT)
@click.option("--option", "-o", multiple=True, help="Repeatable.")
@lease_options
@options.as_json
def ask(question: str, option: tuple[str, ...], as_json: bool, **lease: str | None) -> None:
    """Ask a person for a decision. Your run is held meanwhile."""
    asked = session.call("request_input", **_holder(**lease), question=_words(question), options=option)
    text = f"Asked. The hold ends {when(asked['holdExpiresAt'])}. `claimboard progress` brings the answer."
    report(asked, as_json, text)


@commands.command()
@click.argument("outcome", help=options.DASH_READS_INPUT)
@click.option("--url", multiple=True, help="Repeatable.")
@click.option("--commit", multiple=True, help="Repeatable.")
@click.option("--file", multiple=True, help="Repeatable.")
@click.option("--artifact", multiple=True, metavar="JSON", help="Repeatable.")
@click.option("--claim", "claims", multiple=True, help="Repeatable.")
@click.option("--not-done", "notDone", multiple=True, help="Repeatable.")
@click.option("--unknown", "unknowns", multiple=True, help="Repeatable.")
@click.option("--learning", "learnings", multiple=True, help="Repeatable.")
@click.option("--next-step", "nextStep", help="One exact action for a person to approve.")
@lease_options
@options.as_json
def complete(
    outcome: str, task: str | None, run: str | None, lease: str | None, as_json: bool, **receipt: Any
) -> None:
    """Finish your task with a receipt."""
    evidence = {kind: receipt.pop(kind) for kind in ("url", "commit", "file")}
    artifacts = [{"kind": kind, "uri": uri} for kind, uris in evidence.items() for uri in uris]
    artifacts += [json_argument(each, "--artifact") for each in receipt.pop("artifact")]
    holder = _holder(task=task, run=run, lease=lease)
    completed = session.call(
        "complete_task", **holder, outcome=_words(outcome), artifacts=artifacts, **receipt
    )
    report(completed, as_json, f"Completed. {completed['hint']}")


@commands.command()
@click.argument("reason", required=False, help="What the next run should know.")
@lease_options
@options.as_json
def release(reason: str | None, as_json: bool, **lease: str | None) -> None:
    """Give your task back unfinished."""
    released = session.call("release_task", **_holder(**lease), reason=reason and _words(reason))
    report(released, as_json, prose.stub(released["task"]))
