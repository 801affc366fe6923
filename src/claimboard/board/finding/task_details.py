"""get_task: one task and its record."""

import re
from operator import attrgetter
from typing import Any

from claimboard.board.basics.shapes import Id, Output, Page, bad_cursor, characters_in
from claimboard.board.calls.operations import operation
from claimboard.board.core import attachments, comments, events, ledger, readiness, tasks, works
from claimboard.board.core.attachments import AttachmentView
from claimboard.board.core.comments import CommentView
from claimboard.board.core.events import EventView
from claimboard.board.core.tasks import Stub, TaskView
from claimboard.board.loop import approvals, briefing, questions, receipts
from claimboard.board.loop.approvals import ApprovalView
from claimboard.board.loop.briefing import RunView
from claimboard.board.loop.questions import QuestionView
from claimboard.board.loop.receipts import ReceiptView
from claimboard.board.policy.roles import Who
from claimboard.board.storage.transaction import Tx

# Each list of the record: its table, the column that ties a row to the task, and the one that orders it.
LISTS = {
    "runs": ("runs", "task_id", "attempt"),
    "questions": ("questions", "task_id", "id"),
    "receipts": ("receipts", "task_id", "id"),
    "approvals": ("approvals", "task_id", "id"),
    "comments": ("comments", "task_id", "id"),
    "attachments": ("attachments", "task_id", "id"),
    "history": ("events", "task_id", "id"),
    "subtasks": ("tasks", "parent_id", "number"),
}
TEXT_IDS = ("questions", "receipts", "approvals", "attachments")


class GetTask(Page):
    id: Id


class TaskRecord(Output):
    task: TaskView
    blocked_by: list[readiness.Blocker]
    rework_note: str | None
    feedback: briefing.Feedback | None
    work: works.Pushed | None
    usage: ledger.Usage | None
    runs: list[RunView]
    questions: list[QuestionView]
    receipts: list[ReceiptView]
    approvals: list[ApprovalView]
    comments: list[CommentView]
    attachments: list[AttachmentView]
    history: list[EventView]
    subtasks: list[Stub]
    next_cursor: str | None


@operation(Who.ANYONE, tool=True)
def get_task(tx: Tx, args: GetTask) -> TaskRecord:
    """One task with its latest runs, questions, receipts, comments, history and subtasks. nextCursor leads to older
    ones."""
    task = tasks.find(tx, args.id)
    rows: dict[str, list[Any]] = {name: [] for name in LISTS}
    onward = []
    for name, before in _positions(args.cursor).items():
        table, link, order = LISTS[name]
        older = f"AND {order} < :before" if before else ""
        found = tx.all(
            f"SELECT * FROM {table} WHERE {link} = :id {older} ORDER BY {order} DESC LIMIT :limit",
            id=task.id,
            before=before,
            limit=args.limit + 1,
        )
        page, cursor = args.cut(found, attrgetter(order), characters_in)
        rows[name] = page[::-1]
        if cursor:
            onward.append(f"{name}:{cursor}")
    return TaskRecord(
        task=tasks.view(tx, task),
        blocked_by=readiness.blockers(tx, task),
        rework_note=task.rework_note,
        feedback=briefing.feedback_of(task),
        work=works.latest(tx, task.id),
        usage=ledger.of(tx, "task", task.id),
        runs=[briefing.run_view(tx, run) for run in rows["runs"]],
        questions=[questions.view(tx, question) for question in rows["questions"]],
        receipts=[receipts.view(tx, receipt) for receipt in rows["receipts"]],
        approvals=[approvals.view(tx, task, approval) for approval in rows["approvals"]],
        comments=[comments.view(tx, comment) for comment in rows["comments"]],
        attachments=[attachments.view(tx, attachment) for attachment in rows["attachments"]],
        history=[events.view(tx, event) for event in rows["history"]],
        subtasks=[tasks.stub(subtask) for subtask in rows["subtasks"]],
        next_cursor=",".join(onward) or None,
    )


def _positions(cursor: str | None) -> dict[str, int | str | None]:
    """A cursor names the lists that go on, and where."""
    if not cursor:
        return dict.fromkeys(LISTS)
    positions: dict[str, int | str | None] = {}
    for part in cursor.split(","):
        name, _, before = part.partition(":")
        if name not in LISTS or not re.fullmatch(r"\w+" if name in TEXT_IDS else "[0-9]{1,18}", before):
            raise bad_cursor()
        positions[name] = before if name in TEXT_IDS else int(before)
    return positions
