"""A column of the board: the tasks that have one status, in their order."""

from claimboard.board.core import tasks
from claimboard.board.core.tasks import CARD_COLUMNS, CLOSED, Card
from claimboard.board.storage.tables.tasks import BY_PLACE, IS_OPEN
from claimboard.board.storage.transaction import Tx


def cards(tx: Tx, status: str, project: str | None, limit: int, skipped: int = 0) -> list[Card]:
    """Open columns are in the ready order; closed ones show what closed last."""
    within = "AND project = :project" if project else ""
    order = f"AND NOT ({IS_OPEN}) ORDER BY moved_at DESC" if status in CLOSED else f"ORDER BY {BY_PLACE}"
    rows = tx.all(
        f"""SELECT {CARD_COLUMNS} FROM tasks t
            WHERE workspace_id = :workspace AND status = :status {within} {order} LIMIT :limit OFFSET :skipped""",
        status=status,
        project=project,
        limit=limit,
        skipped=skipped,
    )
    return [tasks.card(tx, task) for task in rows]
