"""The person's side: the Inbox, answers and reviews."""

import sys
from typing import Annotated, Literal

import typer

from cli import prose, session
from cli.arguments import AsJson, Due, Limit, TaskId, Words, text_or_input
from cli.output import note, print_json, report, table, when
from cli.prose import Json
from cli.refusals import refusal

commands = typer.Typer()


@commands.command()
def inbox(
    later: Annotated[bool, typer.Option("--later", help="List what was put off instead.")] = False,
    limit: Limit = 50,
    as_json: AsJson = False,
) -> None:
    """List the reviews, questions and notices that wait for people."""
    waiting = session.pages("get_inbox", ("items",), limit, later=later)
    if as_json:
        return print_json(waiting)
    rows = (
        (each["kind"], each["noticeId"] or each["key"], when(each["createdAt"]), _gist(each))
        for each in waiting["items"]
    )
    return table(("kind", "id", "since", "about"), rows, "Nothing waits for you.")


def _gist(waiting: Json) -> str:
    options = waiting["question"] and waiting["question"]["options"]
    step = waiting["receipt"] and waiting["receipt"]["nextStep"]
    return prose.joined(
        waiting["title"] and f"{waiting['title']}:",
        waiting["text"],
        options and f"[{' | '.join(options)}]",
        step and f"Next: {step}",
        by=" ",
    )


@commands.command()
def answer(
    id: Annotated[str, typer.Argument(metavar="TASK", help="The task, or the question's own id.")],
    text: Words,
    as_json: AsJson = False,
) -> None:
    """Answer a task's open question."""
    if not id.startswith("qst_"):
        record = session.call("get_task", id=id, limit=1)
        if not (asked := [question for question in record["questions"] if question["state"] == "open"]):
            message = f"{record['task']['key']} has no open question."
            raise refusal("not_found", message, "`claimboard inbox` lists the open ones.")
        id = asked[0]["questionId"]
    answered = session.call("answer_question", questionId=id, answer=text_or_input(text))
    report(answered, as_json, prose.question(answered))


@commands.command()
def review(
    id: TaskId,
    decision: Annotated[Literal["accept", "rework", "later", "drop"], typer.Argument(case_sensitive=False)],
    text: Annotated[str | None, typer.Option("--note", "-m", help="Needed for rework.")] = None,
    receipt: Annotated[
        str | None, typer.Option(metavar="ID", help="The receipt that you read.", show_default="the latest")
    ] = None,
    approve: Annotated[bool, typer.Option(help="Accepting also approves the receipt's next step.")] = True,
    tick: Annotated[list[str] | None, typer.Option(metavar="LABEL", help="Confirm a human check.")] = None,
    until: Due = None,
    as_json: AsJson = False,
) -> None:
    """Accept a task, send it back, put it off or drop it."""
    if receipt is None and decision in ("accept", "rework") and (latest := _receipt_under_review(id)):
        receipt = latest["receiptId"]
        if decision == "accept" and approve and latest["nextStep"]:
            _confirm_next_step(latest)
    reviewed = session.call(
        "review_task",
        id=id,
        decision=decision,
        receiptId=receipt,
        note=text and text_or_input(text),
        approveNextStep=approve,
        ticked=tick,
        until=until,
    )
    approved = reviewed["approval"] and prose.approval(reviewed["approval"])
    report(reviewed, as_json, prose.joined(prose.stub(reviewed["task"]), approved, by="\n"))


def _receipt_under_review(id: str) -> Json | None:
    task_id = session.call("get_task", id=id, limit=1)["task"]["id"]
    for later in (False, True):
        for waiting in session.pages("get_inbox", ("items",), sys.maxsize, later=later)["items"]:
            if waiting["taskId"] == task_id and waiting["receipt"]:
                return dict(waiting["receipt"])
    return None


def _confirm_next_step(receipt: Json) -> None:
    """Nobody approves a step that they were not shown."""
    if not sys.stdin.isatty():
        raise refusal(
            "invalid_argument",
            prose.item("Accepting would approve this step", receipt["nextStep"]),
            f"Add --receipt {receipt['receiptId']} to approve it, or --no-approve to accept without it.",
        )
    note(prose.receipt(receipt))
    typer.confirm("Approve the next step?", abort=True, err=True)


@commands.command()
def dismiss(
    notice: Annotated[str, typer.Argument(help="Its id in the Inbox.")], as_json: AsJson = False
) -> None:
    """Take a notice out of the Inbox."""
    report(session.call("dismiss_notice", noticeId=notice), as_json, "Dismissed.")
