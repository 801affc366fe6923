"""What a drop leaves behind, and how restoring the task undoes it.

The task's own events say what the drop ended, so nothing is kept twice.
"""

import json
from typing import Any, NamedTuple

from claimboard.board.core import inbox, outbox, tasks
from claimboard.board.core.inbox_kinds import KINDS, PROPOSAL, REVIEW, Kind
from claimboard.board.core.lifecycle import Cause
from claimboard.board.core.tasks import NOT_HANDED_IN
from claimboard.board.loop import questions
from claimboard.board.storage.tables.claims import Approval, InboxItem, Question, Receipt
from claimboard.board.storage.tables.tasks import IS_OPEN, Task
from claimboard.board.storage.transaction import Tx

INTERRUPTED = "It was dropped after its receipt came, and then restored."
UNAPPROVED = "It was dropped after its step was approved, and then restored. The step needs approval again."
BEGUN = " A run began it, so it may be half done."
_MOVES = "SELECT id, data FROM events WHERE task_id = :id AND type = 'task.moved' ORDER BY id DESC LIMIT 2"


class Waiting(NamedTuple):
    """An item to put into the Inbox again. It gets a new id, so no page from before the drop can decide on it."""

    kind: Kind
    text: str
    run_id: str | None
    receipt_id: str | None
    author_id: str | None = None  # Where the task no longer says who handed the work in.

    @property
    def cause(self) -> Cause:
        return Cause.RESTORE_PROPOSAL if self.kind is PROPOSAL else Cause.RESTORE_REVIEW


class Ended(NamedTuple):
    question: Question | None = None
    work: Waiting | None = None


def tell_what_stays_blocked(tx: Tx, dropped: Task) -> None:
    blocked: list[Task] = tx.all(
        f"""SELECT t.number FROM dependencies d JOIN tasks t ON t.id = d.task_id
            WHERE d.depends_on_id = :id AND t.{IS_OPEN} ORDER BY t.number""",
        id=dropped.id,
    )
    if blocked:
        text = (
            f"{_opening(dropped)} {tasks.some_keys(blocked)} blocked. Restore it, or remove the dependency."
        )
        inbox.notice(tx, text, dropped)


def _opening(dropped: Task) -> str:
    return f"{tasks.key(dropped)} was dropped, which leaves"


def withdraw_notice(tx: Tx, task: Task) -> None:
    tx.run(
        """UPDATE inbox_items SET closed_at = :now
           WHERE task_id = :id AND kind = 'notice' AND closed_at IS NULL AND text LIKE :opening""",
        id=task.id,
        opening=f"{_opening(task)}%",
    )


def ended_by_the_drop(tx: Tx, task: Task) -> Ended:
    """For a task that is still dropped."""
    moves = tx.all(_MOVES, id=task.id)
    if len(moves) < 2:  # It was dropped as it was created, or before anybody worked on it.
        return Ended()
    drop, earlier = moves
    logged = tx.all(
        """SELECT type, data FROM events WHERE task_id = :id AND id > :earlier AND id < :drop
             AND type IN ('inbox.entered', 'task.reviewed', 'question.withdrawn', 'approval.withdrawn')
           ORDER BY id""",
        id=task.id,
        earlier=earlier.id,
        drop=drop.id,
    )
    question, item, approval = None, None, None
    for event in logged:
        facts: dict[str, Any] = json.loads(event.data)
        if event.type == "question.withdrawn":
            question = tx.get(Question, facts["questionId"])
        elif event.type == "approval.withdrawn":
            approval = tx.get(Approval, facts["approvalId"])
        elif event.type == "inbox.entered" and KINDS[facts["kind"]].settled_by == "review_task":
            item = tx.get(InboxItem, facts["itemId"])
        elif facts.get("decision") == "decline":
            item = None
    work = _work(tx, task, json.loads(drop.data)["before"], item)
    return Ended(question, work or (_step(approval) if approval else None))


def _step(approval: Approval) -> Waiting:
    """Only the step was left. Offered without its approval, the whole task would be done again."""
    text = UNAPPROVED + BEGUN * approval.begun
    return Waiting(REVIEW, text, approval.run_id, approval.receipt_id, approval.proposed_by)


def _work(tx: Tx, task: Task, status: str, item: InboxItem | None) -> Waiting | None:
    if status in NOT_HANDED_IN:
        return None
    if item:
        return Waiting(KINDS[item.kind], item.text, item.run_id, item.receipt_id)
    if status == "done" or task.receipt_id is None:
        return None
    # Its receipt was still on its way to done. A person decides, or an agent would do the work again.
    return Waiting(REVIEW, INTERRUPTED, tx.get(Receipt, task.receipt_id).run_id, task.receipt_id)


def bring_back(tx: Tx, task: Task, ended: Ended) -> None:
    if ended.question:
        questions.reopen(tx, task, ended.question)
    if work := ended.work:
        inbox.add(tx, work.kind, work.text, task, work.run_id, receipt_id=work.receipt_id)
        outbox.tell_claim(tx, work.run_id, "reopening")
