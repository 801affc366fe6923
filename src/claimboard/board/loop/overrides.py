"""Moving a task by hand, outside the claim loop, and ending whatever the loop had open on it."""

from typing import Any

from claimboard.board.core import changes, inbox, ledger, lifecycle
from claimboard.board.core.inbox_kinds import settled_by
from claimboard.board.core.lifecycle import BY_HAND, Cause
from claimboard.board.core.tasks import CLOSED, NOT_HANDED_IN
from claimboard.board.loop import approvals, dropping, leases, questions, routing
from claimboard.board.policy import choices
from claimboard.board.storage.tables.tasks import Status, Task
from claimboard.board.storage.transaction import Tx


def set_status(tx: Tx, task: Task, status: Status) -> None:
    if task.status == "dropped":
        _restore(tx, task, status)
    elif task.status == status == "doing":
        move(tx, task, Cause.TAKE_OVER)
    else:
        move(tx, task, BY_HAND[status])


def _restore(tx: Tx, task: Task, status: Status) -> None:
    """Work that was handed in comes back to people, in place of being offered to agents again."""
    question, work = dropping.ended_by_the_drop(tx, task)
    ended = dropping.Ended(None if status == "done" else question, work if status == "todo" else None)
    dropping.withdraw_notice(tx, task)
    change = changes.of_receipt(tx, ended.work.receipt_id) if ended.work else None
    if change and change.state == "withdrawn" and change.head:
        move(tx, task, Cause.RESTORE_CHANGE)
        changes.verify_after_all(tx, change)
        routing.foresee_review(tx, task)
        ended = ended._replace(work=None)
    else:
        if ended.work and ended.work.author_id:
            tx.update(Task, task, assignee_id=ended.work.author_id)
        move(tx, task, ended.work.cause if ended.work else BY_HAND[status])
    dropping.bring_back(tx, task, ended)


def move(tx: Tx, task: Task, cause: Cause, reason: str | None = None) -> None:
    status = cause.target
    changes.withdraw(tx, task)
    if run := leases.live_run(tx, task):
        did = "took the task" if status == "doing" else f"moved the task to {status}"
        leases.end(tx, run, "cancelled", reason or f"{tx.caller.name} {did}.")
    inbox.close(tx, task, settled_by("review_task"), "review")
    if status in CLOSED:
        questions.withdraw(tx, task)
        approvals.close(tx, task, "withdrawn")
    if status in ("backlog", "todo"):  # From any other, only a person moves it by hand.
        choices.record(tx, task, ["status"])

    fields: dict[str, Any] = {}
    if tx.caller.is_person:
        fields |= {"failures": 0, "returns": 0}
        if task.status == "review" and (cost := ledger.spent(tx, "task", task.id)["cost"]):
            fields["forgiven_cost"] = cost
    if status == "doing" or (cause in (Cause.MARK_DONE, Cause.ACCEPT) and not _has_an_author(task)):
        fields["assignee_id"] = tx.caller.id
    if status in ("landing", "done"):
        fields |= {"rework_note": None, "relayed": False, "feedback_kind": None, "feedback_text": None}
    lifecycle.move(tx, task, cause, **fields)

    approvals.lapse_if_due(tx, task)
    if status == "dropped":
        dropping.tell_what_stays_blocked(tx, task)


def _has_an_author(task: Task) -> bool:
    """Whoever handed in the work that waits keeps the credit. Otherwise it goes to the person who finishes it."""
    return task.status not in NOT_HANDED_IN and task.assignee_id is not None
