"""The claim loop, a step at a time. The lease travels in the environment, so two scripts never share one."""

import re
import shlex
from typing import Annotated

import typer

from cli import prose, session
from cli.arguments import AsJson, Label, Project, Words, json_argument, text_or_input
from cli.output import note, report, say, when
from cli.prose import Json, item, joined, section
from cli.refusals import refusal
from cli.session import LEASE_TOKEN, RUN_ID, lease_environment

commands = typer.Typer()

RunId = Annotated[str | None, typer.Option("--run", envvar=RUN_ID, metavar="ID")]
LeaseToken = Annotated[str | None, typer.Option("--lease", envvar=LEASE_TOKEN, metavar="TOKEN")]
OnTask = Annotated[
    str | None, typer.Option("--task", metavar="TASK", help="Refuse if the lease is on another.")
]
Lines = Annotated[list[str] | None, typer.Option(metavar="TEXT", help="Repeatable.")]


def _holder(run: str | None, lease: str | None, task: str | None) -> Json:
    if not (run and lease):
        hint = 'Run the export line that `claimboard claim` printed, or start with eval "$(claimboard claim --env)".'
        raise refusal("invalid_argument", f"{RUN_ID} and {LEASE_TOKEN} do not name a lease.", hint)
    return {"runId": run, "leaseToken": lease, "id": task}


def _words(text: str) -> str:
    """Catches `claimboard complete T-42`, which would report "T-42" on whatever task the lease is for."""
    if re.fullmatch("T-[0-9]+", text, re.IGNORECASE):
        raise typer.BadParameter(f"{text} is a task's key, where words are wanted. The lease names the task.")
    return text_or_input(text)


@commands.command()
def work(project: Project = None, as_json: AsJson = False) -> None:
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
def claim(
    id: Annotated[str | None, typer.Argument(metavar="[TASK]", show_default="the best ready task")] = None,
    project: Project = None,
    label: Label = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Return to your run, whose token you lost.")
    ] = False,
    env: Annotated[bool, typer.Option("--env", help="Print only the lease, for a shell's eval.")] = False,
    as_json: AsJson = False,
) -> None:
    """Claim a task, and print it with its lease."""
    claimed = session.call("start_task", id=id, project=project, label=label, resume=resume)
    exports = "export " + shlex.join(f"{name}={value}" for name, value in lease_environment(claimed).items())
    if env:
        note(prose.briefing(claimed))
        return say(exports)
    advice = f"Run this line, and then `claimboard progress` at least every {claimed['renewEverySeconds']} s:"
    return report(claimed, as_json, f"{prose.briefing(claimed)}\n\n{advice}\n{exports}")


@commands.command()
def progress(
    text: Annotated[str | None, typer.Argument(metavar="[NOTE]", help="- reads standard input.")] = None,
    relayed_answer: Annotated[str | None, typer.Option(help="What the person answered elsewhere.")] = None,
    task: OnTask = None,
    run: RunId = None,
    lease: LeaseToken = None,
    as_json: AsJson = False,
) -> None:
    """Renew your lease, and print new answers and comments."""
    holder = _holder(run, lease, task)
    news = session.call("report_progress", **holder, note=text and _words(text), relayedAnswer=relayed_answer)
    text = joined(
        f"The lease ends {when(news['leaseExpiresAt'])}.",
        section("Answers", map(prose.question, news["answers"])),
        section("Comments", map(prose.comment, news["comments"])),
    )
    report(news, as_json, text)


@commands.command()
def ask(
    question: Words,
    option: Annotated[list[str] | None, typer.Option("--option", "-o", help="Repeatable.")] = None,
    task: OnTask = None,
    run: RunId = None,
    lease: LeaseToken = None,
    as_json: AsJson = False,
) -> None:
    """Ask a person for a decision. Your run is held meanwhile."""
    asked = session.call(
        "request_input", **_holder(run, lease, task), question=_words(question), options=option
    )
    text = f"Asked. The hold ends {when(asked['holdExpiresAt'])}. `claimboard progress` brings the answer."
    report(asked, as_json, text)


@commands.command()
def complete(
    outcome: Words,
    url: Lines = None,
    commit: Lines = None,
    file: Lines = None,
    artifact: Annotated[list[str] | None, typer.Option(metavar="JSON", help="Repeatable.")] = None,
    claim: Lines = None,
    not_done: Lines = None,
    unknown: Lines = None,
    learning: Lines = None,
    next_step: Annotated[str | None, typer.Option(help="One exact action for a person to approve.")] = None,
    task: OnTask = None,
    run: RunId = None,
    lease: LeaseToken = None,
    as_json: AsJson = False,
) -> None:
    """Finish your task with a receipt."""
    evidence = {"url": url, "commit": commit, "file": file}
    artifacts = [{"kind": kind, "uri": uri} for kind, uris in evidence.items() for uri in uris or ()]
    completed = session.call(
        "complete_task",
        **_holder(run, lease, task),
        outcome=_words(outcome),
        artifacts=artifacts + [json_argument(each, "--artifact") for each in artifact or ()],
        claims=claim,
        notDone=not_done,
        unknowns=unknown,
        learnings=learning,
        nextStep=next_step,
    )
    report(completed, as_json, f"Completed. The task is now {completed['status']}.")


@commands.command()
def release(
    reason: Annotated[str | None, typer.Argument(help="What the next run should know.")] = None,
    task: OnTask = None,
    run: RunId = None,
    lease: LeaseToken = None,
    as_json: AsJson = False,
) -> None:
    """Give your task back unfinished."""
    released = session.call("release_task", **_holder(run, lease, task), reason=reason and _words(reason))
    report(released, as_json, prose.stub(released["task"]))
