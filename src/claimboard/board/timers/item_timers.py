"""The timer of an Inbox item that belongs to no claim, such as a notice."""

from typing import Any

from claimboard.board.core import inbox
from claimboard.board.storage.tables.claims import InboxItem
from claimboard.board.storage.transaction import Tx
from claimboard.board.timers.timer import Timeline, Timer


def settle(tx: Tx, item_id: str) -> None:
    item = tx.get(InboxItem, item_id)
    if item.closed_at is None:
        inbox.settle_item(tx, item)


def _facts(tx: Tx, item_id: str) -> dict[str, Any] | None:
    # Whatever changes an item logs an event, so the workspace's latest event serves as its revision.
    item = tx.first(
        """SELECT id, workspace_id, (SELECT max(id) FROM events WHERE workspace_id = i.workspace_id) AS revision
           FROM inbox_items i WHERE id = :id""",
        id=item_id,
    )
    return vars(item) if item else None


TIMERS = (
    Timer(
        "due_at",
        """SELECT id, workspace_id, coalesce(later_until, remind_at) AS due_at FROM inbox_items
           WHERE closed_at IS NULL AND run_id IS NULL""",
        settle,
    ),
)
REMINDERS = Timeline("reminder", _facts, TIMERS)
