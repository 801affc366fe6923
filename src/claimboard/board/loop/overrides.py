"""Moving a task by hand, outside the claim loop, and ending whatever the loop had open on it."""

from typing import Any

from claimboard.board.core import inbox, lifecycle, tasks
from claimboard.board.core.inbox_kinds import settled_by
from claimboard.board.core.lifecycle import Cause
from claimboard.board.core.tasks import CLOSED
from claimboard.board.loop import approvals, leases, questions
from claimboard.board.policy import choices
from claimboard.board.storage.tables.tasks import IS_OPEN, Task
from claimboard.board.storage.transaction import Tx

MOST_NAMED = 10


def move(tx: Tx, task: Task, cause: Cause, reason: str | None = None) -> None:
    status = cause.target
    if run := leases.live_run(tx, task):
        leases.end(tx, run, "cancelled", reason or f"{tx.caller.name} moved the task to {status}.")
    inbox.close(tx, task, settled_by("review_task"), "review")
    if status in CLOSED:
        questions.withdraw(tx, task)
        approvals.close(tx, task, "withdrawn")
    if status in ("backlog", "todo"):  # From any other, only a person moves it by hand.
        choices.record(tx, task, ["status"])

    changes: dict[str, Any] = {}
    if tx.caller.is_person:
        changes["failures"] = 0
    if status == "doing":
        changes["assignee_id"] = tx.caller.id
    if status == "done":
        changes |= {"rework_note": None, "relayed": False}
    lifecycle.move(tx, task, cause, **changes)

    approvals.lapse_if_due(tx, task)
    if status == "dropped":
        _tell_what_stays_blocked(tx, task)


def some_keys(many: list[Task]) -> str:
    more = f" and {len(many) - MOST_NAMED} more" if len(many) > MOST_NAMED else ""
    return ", ".join(tasks.key(task) for task in many[:MOST_NAMED]) + more


def _tell_what_stays_blocked(tx: Tx, dropped: Task) -> None:
    blocked: list[Task] = tx.all(
        f"""SELECT t.number FROM dependencies d JOIN tasks t ON t.id = d.task_id
            WHERE d.depends_on_id = :id AND t.{IS_OPEN} ORDER BY t.number""",
        id=dropped.id,
    )
    if blocked:
        inbox.notice(
            tx,
            f"{tasks.key(dropped)} was dropped, which leaves {some_keys(blocked)} blocked. "
            "Restore it, or remove the dependency.",
            dropped,
        )
