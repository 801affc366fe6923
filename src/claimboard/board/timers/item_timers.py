"""The reminder of an Inbox item that belongs to no claim, such as a notice, as its own workflow sees it."""

from typing import Any

from claimboard.board.core import inbox
from claimboard.board.storage.tables.claims import InboxItem
from claimboard.board.storage.transaction import Tx

OPEN_ITEMS = """SELECT id, workspace_id FROM inbox_items
    WHERE closed_at IS NULL AND run_id IS NULL AND coalesce(later_until, remind_at) IS NOT NULL"""
OVERDUE_ITEMS = f"{OPEN_ITEMS} AND coalesce(later_until, remind_at) <= :before"


def settle(tx: Tx, item_id: str) -> None:
    item = tx.get(InboxItem, item_id)
    if item.closed_at is None:
        inbox.settle_item(tx, item)


def state(tx: Tx, item_id: str) -> dict[str, Any] | None:
    # Whatever changes an item logs an event, so the workspace's latest event serves as its revision.
    item = tx.first(
        """SELECT i.*, (SELECT max(id) FROM events WHERE workspace_id = i.workspace_id) AS revision
           FROM inbox_items i WHERE id = :id""",
        id=item_id,
    )
    if item is None:
        return None
    return {
        "id": item.id,
        "workspace_id": item.workspace_id,
        "revision": item.revision,
        "due_at": None if item.closed_at else item.later_until or item.remind_at,
    }
