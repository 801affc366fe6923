"""The timer of a receiver's queue of notifications."""

from typing import Any

from claimboard.board.storage.transaction import Tx
from claimboard.board.timers.timer import Timeline, Timer


def _facts(tx: Tx, receiver_id: str) -> dict[str, Any] | None:
    receiver = tx.first(
        """SELECT id, workspace_id, revision, kind AS channel, failures, coalesce(due_at <= :now, FALSE) AS sending
           FROM receivers WHERE id = :id""",
        id=receiver_id,
    )
    return vars(receiver) if receiver else None


# Time alone makes a delivery due, and only an activity can send it.
TIMERS = (
    Timer(
        "next_attempt_at", "SELECT id, workspace_id, due_at FROM receivers WHERE due_at > :now", settle=None
    ),
)
DELIVERIES = Timeline(
    "delivery", _facts, TIMERS, unfinished="SELECT id, workspace_id FROM receivers WHERE due_at IS NOT NULL"
)
