"""The timer of a person's daily summary."""

from typing import Any

from claimboard.board.activity import daily
from claimboard.board.storage.transaction import Tx
from claimboard.board.timers.timer import Timeline, Timer


def _facts(tx: Tx, reader_id: str) -> dict[str, Any] | None:
    reader = tx.first("SELECT id, workspace_id, revision FROM readers WHERE id = :id", id=reader_id)
    return vars(reader) if reader else None


TIMERS = (
    Timer(
        "due_at", "SELECT id, workspace_id, due_at FROM readers WHERE due_at IS NOT NULL", daily.send_if_due
    ),
)
SUMMARIES = Timeline("summary", _facts, TIMERS)
