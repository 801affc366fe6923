"""The deadlines of a thread, as its workflow and the sweeper see them."""

from typing import Any

from claimboard.board.delegation import threads
from claimboard.board.storage.tables.delegation import Thread
from claimboard.board.storage.transaction import Tx

OPEN_THREADS = "SELECT id, workspace_id FROM threads WHERE closed_at IS NULL"
OVERDUE_THREADS = "SELECT id, workspace_id FROM threads WHERE expires_at <= :before"


def settle(tx: Tx, thread_id: str) -> None:
    """Calling it early, late or twice does no harm."""
    threads.expire_if_due(tx, tx.get(Thread, thread_id))


def state(tx: Tx, thread_id: str) -> dict[str, Any] | None:
    """All that the thread's workflow is told: ids, states and deadlines, but nobody's text."""
    thread = tx.first(
        """SELECT h.id, h.workspace_id, h.revision, h.state, h.sender_id, h.recipient_id, h.tree_id, h.depth, h.term,
                  h.expires_at, 'T-' || t.number AS task_key
           FROM threads h LEFT JOIN tasks t ON t.id = h.task_id WHERE h.id = :id""",
        id=thread_id,
    )
    return vars(thread) if thread else None
