"""review_task: a person accepts a task, sends it back, puts it off or drops it."""

import json
from typing import Annotated, Any, Literal

from pydantic import Field

from claimboard.board.basics.refusals import Refusal, invalid
from claimboard.board.basics.shapes import AnyCase, Id, Line, Moment, Output, Text, Time, Write, as_time
from claimboard.board.calls.operations import operation
from claimboard.board.core import changes, check_kinds, events, inbox, tasks, works
from claimboard.board.core.check_kinds import VERDICTS
from claimboard.board.core.inbox_kinds import DECISIONS, PROPOSAL, settled_by
from claimboard.board.core.lifecycle import Cause
from claimboard.board.core.tasks import CLOSED
from claimboard.board.loop import approvals, overrides
from claimboard.board.loop.approvals import ApprovalView
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.claims import InboxItem, Receipt
from claimboard.board.storage.tables.code import Change
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx


class ReviewTask(Write):
    id: Id
    decision: Annotated[Literal["accept", "rework", "later", "drop"], AnyCase]
    item_id: Id | None = Field(None, description="The Inbox item that you saw")
    receipt_id: Id | None = Field(
        None, description="The receipt that you saw; needed to accept or rework one, unless you pass itemId"
    )
    note: Text | None = None
    approve_next_step: bool = True
    until: Moment | None = Field(None, description="With later: when it comes back, if not in a day")
    ticked: list[Line] = Field(
        [], max_length=20, description="The labels of the human checks that you confirm"
    )


class Reviewed(Output):
    status: str
    task: tasks.Stub
    approval: ApprovalView | None
    later_until: Time | None = None


@operation(Who.PEOPLE)
def review_task(tx: Tx, args: ReviewTask) -> Reviewed:
    """Accept a task, send it back for rework with a note, put it off until later, or drop it. Accepting a receipt
    that has a nextStep approves that exact text, unless approveNextStep is false. That, or drop, declines a
    proposal, whose task stays done. With itemId, a decision on what no longer waits is refused as stale_review.
    An accepted change lands first, and its step is approved then."""
    task = tasks.find(tx, args.id)
    item = _item_under_review(tx, task, args)
    receipt = tx.get(Receipt, item.receipt_id) if item and item.receipt_id else None
    note = args.note if args.note and args.note.strip() else None
    if args.until is not None and args.decision != "later":
        raise invalid("until", "goes only with the decision later")
    if args.ticked:
        _tick(tx, receipt, args.ticked)
    step = json.loads(receipt.body).get("nextStep") if receipt and args.approve_next_step else None
    decision: str = args.decision
    if item and item.kind == PROPOSAL.name and (decision == "drop" or (decision == "accept" and not step)):
        decision = "decline"
    facts: dict[str, Any] = {"decision": decision, "note": note, "receipt_id": receipt and receipt.id}
    events.log(tx, "task.reviewed", task.id, item.run_id if item else None, **facts)

    approval = until = None
    if decision == "decline":
        inbox.close(tx, task, [PROPOSAL], "review")
    elif decision == "later":
        until = args.until or tx.now + tx.settings.later_seconds
        _put_off(tx, task, item if args.item_id or args.receipt_id else None, until)
    elif decision == "drop":
        overrides.move(tx, task, Cause.DROP, note)
    elif decision == "rework":
        if note is None:
            raise invalid("note", "is required for rework", "Say what the next run should change.")
        tx.update(Task, task, rework_note=note)
        overrides.move(tx, task, Cause.REWORK)
    elif change := change_to_land(tx, task, receipt, has_step=bool(step)):
        overrides.move(tx, task, Cause.QUEUE)
        changes.queue(tx, change, accepted_by=tx.caller.id, step_approved=bool(step))
    elif receipt and step:
        tx.update(Task, task, rework_note=None, relayed=False)
        overrides.move(tx, task, Cause.APPROVE)
        approval = approvals.view(tx, task, approvals.grant(tx, task, receipt, step, tx.caller.id))
    else:
        overrides.move(tx, task, Cause.ACCEPT)
    return Reviewed(status=task.status, task=tasks.stub(task), approval=approval, later_until=until)


def change_to_land(tx: Tx, task: Task, receipt: Receipt | None, *, has_step: bool) -> Change | None:
    """Accepting never closes a task whose work would be left off the base."""
    change = changes.of_receipt(tx, receipt.id if receipt else task.receipt_id)
    if change and change.state == "verified" and receipt and receipt.id == task.receipt_id:
        return change
    # A step is approved only once its own change has landed. Other work can wait for the run that takes the step.
    step_may_go_first = has_step and not (change and change.state == "withdrawn")
    if (change and change.state == "failed") or (not step_may_go_first and works.is_left(tx, task.id)):
        raise Refusal(
            "cannot_land",
            f"{tasks.key(task)} has work that is not verified, so accepting it would not land it.",
            f"Send it back, mend it with `claimboard land {tasks.key(task)} COMMIT`, or mark it as done to close it "
            "without landing.",
        )
    return None


def _item_under_review(tx: Tx, task: Task, args: ReviewTask) -> InboxItem | None:
    """Makes sure that the decision is about what the person saw. Drop and Later may name only the task."""
    if args.item_id:
        return _named_item(tx, task, args)
    item = next(iter(inbox.open_items(tx, task, settled_by("review_task"))), None)
    if args.receipt_id:
        if item is None or item.receipt_id != args.receipt_id:
            raise _stale(task, "that receipt no longer waits for review")
    elif args.decision in ("accept", "rework"):
        if item is None:
            raise _stale(task, "nothing on it waits for review")
        if item.receipt_id:
            raise invalid("receiptId", f"is required to {args.decision} a receipt", "get_inbox gives it.")
    elif item is None and task.status in CLOSED:
        raise _stale(task, "it is already closed")
    return item


def _named_item(tx: Tx, task: Task, args: ReviewTask) -> InboxItem:
    waiting = inbox.open_items(tx, task, DECISIONS)
    item = next((each for each in waiting if each.id == args.item_id), None)
    if item is None or args.receipt_id not in (None, item.receipt_id):
        raise _stale(task, "what you saw no longer waits in the Inbox")
    if item.question_id and args.decision in ("accept", "rework"):
        raise invalid("itemId", "is a question", "Answer it with answer_question, or name the review.")
    if item.question_id and args.decision == "drop" and len(waiting) > 1:
        raise _stale(task, "more than its question waits in the Inbox")
    return item


def _stale(task: Task, why: str) -> Refusal:
    message = f"{tasks.key(task)} is {task.status}, and {why}."
    return Refusal(
        "stale_review", message, "Load the Inbox again to see how things stand.", status=task.status
    )


def _put_off(tx: Tx, task: Task, named: InboxItem | None, until: float) -> None:
    items = [named] if named else inbox.open_items(tx, task, DECISIONS)
    if not items:
        raise _stale(task, "nothing on it waits in the Inbox")
    if until <= tx.now:
        raise invalid("until", f"must be after {as_time(tx.now):%Y-%m-%dT%H:%M:%SZ}")
    for item in items:
        inbox.put_off(tx, item, until)


def _tick(tx: Tx, receipt: Receipt | None, labels: list[str]) -> None:
    verdicts = VERDICTS.validate_json(receipt.checks) if receipt else []
    if unknown := set(labels) - {
        verdict.label for verdict in verdicts if check_kinds.KINDS[verdict.kind].is_ticked
    }:
        raise invalid("ticked", f"the receipt has no human check {unknown.pop()!r}")
    ticked = [
        verdict.decided(True, f"Ticked by {tx.caller.name}.")
        if check_kinds.KINDS[verdict.kind].is_ticked and verdict.label in labels
        else verdict
        for verdict in verdicts
    ]
    tx.update(Receipt, receipt, checks=VERDICTS.dump_json(ticked).decode())
