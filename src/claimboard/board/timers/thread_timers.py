"""The timer of a thread: first for its pickup, and then for the recipient's turn."""

from typing import Any

from claimboard.board.core.uptime import AWAY
from claimboard.board.delegation import threads
from claimboard.board.storage.tables.delegation import Thread
from claimboard.board.storage.transaction import Tx
from claimboard.board.timers.timer import Timeline, Timer

OPEN_THREADS = "SELECT id, workspace_id FROM threads WHERE closed_at IS NULL"


def settle(tx: Tx, thread_id: str) -> None:
    threads.expire_if_due(tx, tx.get(Thread, thread_id))


def _facts(tx: Tx, thread_id: str) -> dict[str, Any] | None:
    thread = tx.first(
        """SELECT h.id, h.workspace_id, h.revision, h.state, h.sender_id, h.recipient_id, h.tree_id, h.depth, h.term,
                  'T-' || t.number AS task_key
           FROM threads h LEFT JOIN tasks t ON t.id = h.task_id WHERE h.id = :id""",
        id=thread_id,
    )
    return vars(thread) if thread else None


TIMERS = (
    Timer(
        "expires_at",
        f"""SELECT id, workspace_id, expires_at + CASE WHEN state = 'working' THEN {AWAY} ELSE 0 END AS due_at
            FROM threads WHERE expires_at IS NOT NULL""",
        settle,
    ),
)
THREADS = Timeline("thread", _facts, TIMERS, unfinished=OPEN_THREADS)
