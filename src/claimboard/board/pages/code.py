"""What the pages say of repositories: how a task's work stands, and what each project is landing."""

from dataclasses import dataclass

from claimboard.board.basics.refusals import Refusal
from claimboard.board.code import by_hand, diffs, project_settings
from claimboard.board.code.project_settings import ListProjects, ProjectView
from claimboard.board.core import changes, projects, tasks, works
from claimboard.board.core.tasks import CLOSED
from claimboard.board.core.works import Pushed
from claimboard.board.loop import briefing, receipts, reviews
from claimboard.board.loop.briefing import Feedback
from claimboard.board.loop.receipts import ReceiptView
from claimboard.board.planning import showing
from claimboard.board.storage.tables.claims import InboxItem, Receipt
from claimboard.board.storage.tables.code import Change, Diff, Project
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx


@dataclass
class Standing:
    receipt: ReceiptView | None  # Of the latest change that has a diff.
    is_latest: bool  # No receipt came after that one.
    has_since: bool
    feedback: Feedback | None
    work: Pushed | None
    has_unlanded: bool
    landed_as: str | None
    reverted_by: str | None
    can_mend: bool
    project: ProjectView | None  # While the task waits for its runners.


def standing(tx: Tx, task: Task) -> Standing:
    change, landed = diffs.latest(tx, task), changes.last_landed(tx, task.id)
    project = projects.named(tx, task.project)
    waits_for = changes.of_receipt(tx, task.receipt_id) if task.status in ("verifying", "landing") else None
    return Standing(
        receipt=receipts.view(tx, tx.get(Receipt, change.receipt_id)) if change else None,
        is_latest=change is not None and change.receipt_id == task.receipt_id,
        has_since=change is not None and _has_since(tx, change),
        feedback=briefing.feedback_of(task),
        work=works.latest(tx, task.id),
        has_unlanded=task.id in with_unlanded_work(tx, [task.id]),
        landed_as=landed.landed_as if landed else None,
        reverted_by=by_hand.reverted_by(tx, landed) if landed else None,
        can_mend=task.status not in CLOSED and project is not None and bool(projects.runner_ids(tx, project)),
        project=project_settings.view(tx, tx.get(Project, waits_for.project_id)) if waits_for else None,
    )


def _has_since(tx: Tx, change: Change) -> bool:
    return bool(tx.value("SELECT since_patch IS NOT NULL FROM diffs WHERE id = :id", id=change.id))


def with_unlanded_work(tx: Tx, task_ids: list[str]) -> set[str]:
    """Those that marking as done would close without landing."""
    statement = """SELECT t.id FROM tasks t WHERE t.id IN :ids AND (
        EXISTS (SELECT 1 FROM works WHERE task_id = t.id AND NOT spent AND (awaited OR head IS NOT NULL))
        OR EXISTS (SELECT 1 FROM changes WHERE receipt_id = t.receipt_id AND state = 'unverified'))"""
    return set(tx.column(statement, ids=task_ids))


@dataclass
class Accepting:
    """What accepting an Inbox item would do with the task's work."""

    lands: bool
    is_refused: bool  # The task can then only be closed without landing.
    is_refused_with_step: bool
    stamp: str


def accepting(tx: Tx, task: Task, item: InboxItem) -> Accepting:
    receipt = tx.get(Receipt, item.receipt_id) if item.receipt_id else None

    def outcome(*, has_step: bool) -> str:
        try:
            return "lands" if reviews.change_to_land(tx, task, receipt, has_step=has_step) else "closes"
        except Refusal:
            return "refused"

    without_step = outcome(has_step=False)
    return Accepting(
        lands=without_step == "lands",
        is_refused=without_step == "refused",
        is_refused_with_step=outcome(has_step=True) == "refused",
        stamp=showing.stamps(tx, [task.id])[task.id],
    )


@dataclass
class StoredDiff:
    """As it is stored, since even parsing its list of files is left to another process."""

    files: str
    file_count: int
    patch: str


def stored_diff(tx: Tx, key: str, receipt_id: str, since: bool) -> StoredDiff:
    change = diffs.find(tx, tasks.find(tx, key), receipt_id)
    diff = tx.get(Diff, change.id)
    return StoredDiff(diff.files, change.file_count, (diff.since_patch or "") if since else diff.patch)


@dataclass
class Queue:
    project: ProjectView
    verifying: int
    landing: int


def queues(tx: Tx, name: str | None) -> list[Queue]:
    """Of the projects that have work under way, so that the Board does not jump with every landing."""
    found = []
    for project in project_settings.list_projects(tx, ListProjects(name=name)).projects:
        rows = tx.all(
            "SELECT status, total FROM task_counts WHERE workspace_id = :workspace AND project = :name",
            name=project.name,
        )
        counts = {row.status: row.total for row in rows}
        is_busy = any(counts.get(status) for status in ("doing", "verifying", "landing"))
        if is_busy or project.waits_because or project.trouble == "rewritten":
            found.append(Queue(project, counts.get("verifying", 0), counts.get("landing", 0)))
    return found
