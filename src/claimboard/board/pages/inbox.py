"""The Inbox page: the list, and the one item that is open beside it."""

from dataclasses import dataclass

from claimboard.board.core import inbox, tasks
from claimboard.board.core.inbox import IS_PUT_OFF, IS_SHOWN
from claimboard.board.core.inbox_kinds import DECISIONS, settled_by
from claimboard.board.core.tasks import TaskView
from claimboard.board.delegation import oversight, threads, viewing
from claimboard.board.delegation.viewing import ThreadView
from claimboard.board.loop import inbox_listing
from claimboard.board.loop.briefing import RunView, run_view
from claimboard.board.loop.inbox_listing import GetInbox, Inbox, ItemView
from claimboard.board.storage.tables.claims import InboxItem
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

MOST_COUNTED = 100
MOST_RUNS = 5


@dataclass
class OpenItem:
    item: ItemView
    task: TaskView | None
    rework_note: str | None
    runs: list[RunView]  # Newest first.
    spent: dict[str, str]  # For a notice of a spent budget: its treeId, and the agentId that was stopped.
    reply: ThreadView | None  # For a notice of a reply.


@dataclass
class InboxPage:
    listed: Inbox
    later_count: int
    opened: OpenItem | None


def count(tx: Tx, condition: str = IS_SHOWN) -> int:
    some = f"SELECT 1 FROM inbox_items i WHERE {condition} LIMIT {MOST_COUNTED}"
    return int(tx.value(f"SELECT count(*) FROM ({some}) AS counted"))


def read(tx: Tx, args: GetInbox, item_id: str, task_key: str) -> InboxPage:
    """Opens the item that is asked for, by its id or its task, or else the first. A closed one stays shut."""
    listed = inbox_listing.get_inbox(tx, args)
    if task_key:
        task = tasks.find(tx, task_key)
        item = next(
            iter(decisions_on(tx, task) or inbox.open_items(tx, task, settled_by("dismiss_notice"))), None
        )
    else:
        item = tx.find(InboxItem, item_id or (listed.items[0].item_id if listed.items else ""))
    opened = _open(tx, item) if item and not item.closed_at else None
    return InboxPage(listed, count(tx, IS_PUT_OFF), opened)


def decisions_on(tx: Tx, task: Task) -> list[InboxItem]:
    return inbox.open_items(tx, task, DECISIONS)


def _open(tx: Tx, item: InboxItem) -> OpenItem:
    view = inbox_listing.item_view(tx, item)
    subject = oversight.subject_of_notice(tx, item.id)
    spent = subject if "treeId" in subject else {}
    reply = viewing.view(tx, threads.find(tx, subject["threadId"])) if "threadId" in subject else None
    if item.task_id is None:
        return OpenItem(view, None, None, [], spent, reply)
    task = tx.get(Task, item.task_id)
    return OpenItem(view, tasks.view(tx, task), task.rework_note, latest_runs(tx, task), spent, reply)


def latest_runs(tx: Tx, task: Task) -> list[RunView]:
    runs = tx.all(
        f"SELECT * FROM runs WHERE task_id = :id ORDER BY attempt DESC LIMIT {MOST_RUNS}", id=task.id
    )
    return [run_view(tx, run) for run in runs]
