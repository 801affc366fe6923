"""A task's page: its fields, its links and one stretch of its timeline."""

from dataclasses import dataclass

from claimboard.board.basics.shapes import Page
from claimboard.board.core import attachments, events, ledger, readiness, tasks
from claimboard.board.core.attachments import AttachmentView
from claimboard.board.core.events import EventView
from claimboard.board.core.readiness import Blocker
from claimboard.board.core.tasks import CARD_COLUMNS, Card, Stub, TaskView
from claimboard.board.loop import approvals, receipts
from claimboard.board.loop.approvals import ApprovalView
from claimboard.board.loop.briefing import RunView
from claimboard.board.loop.receipts import ReceiptView
from claimboard.board.pages import code, inbox, logs
from claimboard.board.planning import showing
from claimboard.board.storage.tables.claims import InboxItem
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

MOST_LINKED = 50


@dataclass
class TaskPage:
    task: TaskView
    stamp: str
    parent: Stub | None
    subtasks: list[Card]
    blocks: list[Card]
    depends_on: list[Card]
    inherited: list[Blocker]
    reserved_for: str | None
    approval: ApprovalView | None
    waiting: list[InboxItem]
    usage: ledger.Usage | None
    standing: code.Standing
    runs: list[RunView]  # Newest first.
    logged: list[str]  # The ids of those that have a log.
    log: logs.Shown | None  # The newest run's.
    timeline: list[EventView]  # Oldest first.
    receipts: dict[int, ReceiptView]  # By the event that left each.
    attached: list[AttachmentView]
    earlier: str | None
    imported_by: (
        str | None
    )  # An import logs one event for all its tasks, so the page begins the timeline itself.


def read(tx: Tx, key: str, page: Page) -> TaskPage:
    task = tasks.find(tx, key)
    latest, earlier = page.cut(
        tx.all(
            "SELECT * FROM events WHERE task_id = :id AND id < :before ORDER BY id DESC LIMIT :limit",
            id=task.id,
            before=page.number(),
            limit=page.limit + 1,
        ),
        lambda event: event.id,
    )
    timeline = [events.view(tx, event) for event in reversed(latest)]
    was_created = any(event.type == "task.created" for event in timeline)
    approval = approvals.standing(tx, task)
    runs = inbox.latest_runs(tx, task)
    return TaskPage(
        task=tasks.view(tx, task),
        stamp=showing.stamps(tx, [task.id])[task.id],
        parent=_parent(tx, task),
        subtasks=_linked(tx, task, "tasks t WHERE t.parent_id = :id ORDER BY t.number"),
        blocks=_linked(
            tx,
            task,
            "dependencies d JOIN tasks t ON t.id = d.task_id WHERE d.depends_on_id = :id ORDER BY d.task_id",
        ),
        depends_on=[tasks.card(tx, each) for each in tasks.dependencies(tx, task)],
        inherited=[each for each in readiness.blockers(tx, task) if each.reason not in readiness.OWN_REASONS],
        reserved_for=tx.name_of(task.reserved_for),
        approval=approvals.view(tx, task, approval) if approval else None,
        waiting=inbox.decisions_on(tx, task),
        usage=ledger.of(tx, "task", task.id),
        standing=code.standing(tx, task),
        runs=runs,
        logged=logs.present(tx, [run.run_id for run in runs]),
        log=logs.ending(tx, runs[0].run_id) if runs else None,
        timeline=timeline,
        receipts={
            event.event_id: _receipt_of(tx, event)
            for event in timeline
            if event.type in ("run.completed", "receipt.late")
        },
        attached=attachments.latest(tx, task.id, inbox.MOST_ATTACHMENTS + 1),
        earlier=earlier,
        imported_by=None if earlier or was_created else tx.name_of(task.created_by),
    )


def with_parent(tx: Tx, key: str) -> tuple[TaskView, Stub | None]:
    """All that the form for editing it needs."""
    task = tasks.find(tx, key)
    return tasks.view(tx, task), _parent(tx, task)


def _parent(tx: Tx, task: Task) -> Stub | None:
    return tasks.stub(tx.get(Task, task.parent_id)) if task.parent_id else None


def _linked(tx: Tx, task: Task, source: str) -> list[Card]:
    """One more than is shown, so that the page can say that there are more."""
    rows = tx.all(f"SELECT {CARD_COLUMNS} FROM {source} LIMIT {MOST_LINKED + 1}", id=task.id)
    return [tasks.card(tx, row) for row in rows]


def _receipt_of(tx: Tx, event: EventView) -> ReceiptView:
    which = "id = :receipt" if event.type == "receipt.late" else "run_id = :run AND NOT late"
    row = tx.first(
        f"SELECT * FROM receipts WHERE {which}", receipt=event.data.get("receiptId"), run=event.run_id
    )
    return receipts.view(tx, row)
