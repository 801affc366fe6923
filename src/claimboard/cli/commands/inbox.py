"""The person's side: the Inbox, answers and reviews."""

import sys
from functools import partial

import click

from claimboard.cli import lookups, options, prose, session
from claimboard.cli.options import text_or_input
from claimboard.cli.output import note, print_json, report, table, when
from claimboard.cli.prose import Json
from claimboard.cli.refusals import Refused, refusal

commands = click.Group()


@commands.command()
@click.option("--later", is_flag=True, help="List what was put off instead.")
@options.limit(50)
@options.as_json
def inbox(later: bool, limit: int, as_json: bool) -> None:
    """List the reviews, questions, proposals and notices that wait for people."""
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
    change = waiting["receipt"] and waiting["receipt"]["change"]
    return prose.joined(
        waiting["title"] and f"{waiting['title']}:",
        waiting["question"]["question"] if waiting["question"] else waiting["text"],  # Which may be cut.
        change and prose.change(change),
        options and f"[{' | '.join(options)}]",
        step and f"Next: {step}",
        by=" ",
    )


@commands.command()
@click.argument("id", metavar="TASK", help="The task, or the question's own id.")
@click.argument("text", help=options.DASH_READS_INPUT)
@options.as_json
def answer(id: str, text: str, as_json: bool) -> None:
    """Answer a task's open question."""
    if not id.startswith("qst_"):
        key, asked = _open_question(id)
        if asked is None:
            raise refusal(
                "not_found", f"{key} has no open question.", "`claimboard inbox` lists the open ones."
            )
        id = asked["questionId"]
    answered = session.call("answer_question", questionId=id, answer=text_or_input(text))
    report(answered, as_json, prose.question(answered))


def _open_question(id: str) -> tuple[str, Json | None]:
    """With the task's key."""
    record = session.call("get_task", id=id, limit=1)
    return record["task"]["key"], next(
        (each for each in record["questions"] if each["state"] == "open"), None
    )


@commands.command()
@options.task
@click.argument("decision", type=click.Choice(["accept", "rework", "later", "drop"], case_sensitive=False))
@click.option("--note", "-m", "text", help="Needed for rework.")
@click.option("--receipt", metavar="ID", show_default="the latest", help="The receipt that you read.")
@click.option("--item", metavar="ID", help="The Inbox item that you read, from `inbox --json`.")
@click.option("--approve/--no-approve", default=True, help="Accepting also approves the receipt's next step.")
@click.option("--tick", multiple=True, metavar="LABEL", help="Confirm a human check.")
@click.option("--until", metavar="TIME", help=options.TIMES)
@options.as_json
def review(
    id: str,
    decision: str,
    text: str | None,
    receipt: str | None,
    item: str | None,
    approve: bool,
    tick: tuple[str, ...],
    until: str | None,
    as_json: bool,
) -> None:
    """Accept a task, send it back, put it off or drop it. To decline a proposal, drop it: its task stays done."""
    fields = session.given(
        note=text and text_or_input(text), itemId=item, approveNextStep=approve, ticked=tick, until=until
    )
    if decision == "accept":
        _show_open_question(id)
    decide = partial(session.call, "review_task", id=id, decision=decision, **fields)
    try:
        reviewed = decide(receiptId=receipt)
    except Refused as refused:
        # The server insists on a receipt's id when one waits. A stuck task has none, whatever its past.
        if receipt is not None or refused.body.get("field") != "receiptId":
            raise
        latest = next(each for each in lookups.newest_first(session.call, id, "receipts") if not each["late"])
        if decision == "accept" and approve and latest["nextStep"]:
            _confirm_next_step(latest)
        reviewed = decide(receiptId=latest["receiptId"])
    approved = reviewed["approval"] and prose.approval(reviewed["approval"])
    back = prose.item("Back in the Inbox", when(reviewed["laterUntil"]))
    lands = "A runner will land it. It is done then." if reviewed["status"] == "landing" else None
    report(reviewed, as_json, prose.joined(prose.stub(reviewed["task"]), lands, approved, back, by="\n"))


def _show_open_question(id: str) -> None:
    """Finishing the task closes its question."""
    if asked := _open_question(id)[1]:
        note(prose.item("This question has no answer yet", asked["question"]))
        if sys.stdin.isatty():
            click.confirm("Accept all the same?", abort=True, err=True)


def _confirm_next_step(receipt: Json) -> None:
    """Nobody approves a step that they were not shown."""
    if not sys.stdin.isatty():
        raise refusal(
            "invalid_argument",
            prose.item("Accepting would approve this step", receipt["nextStep"]),
            f"Add --receipt {receipt['receiptId']} to approve it, or --no-approve to accept without it.",
        )
    note(prose.receipt(receipt))
    click.confirm("Approve the next step?", abort=True, err=True)


@commands.command()
@click.argument("notice", help="Its id in the Inbox.")
@options.as_json
def dismiss(notice: str, as_json: bool) -> None:
    """Take a notice out of the Inbox."""
    report(session.call("dismiss_notice", noticeId=notice), as_json, "Dismissed.")
