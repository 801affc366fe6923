"""get_board_state: the board at a glance."""

from pydantic import Field

from claimboard.board.basics.shapes import Input, Name, Output
from claimboard.board.calls.operations import operation
from claimboard.board.core import attention, tasks
from claimboard.board.core.attention import Attention
from claimboard.board.core.tasks import CARD_COLUMNS, CLOSED, Card
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.tasks import IS_OPEN, STATUSES
from claimboard.board.storage.transaction import Tx


class GetBoardState(Input):
    project: Name | None = None
    limit: int = Field(5, ge=0, le=200)


class BoardState(Output):
    counts: dict[str, int]
    cards: dict[str, list[Card]]
    projects: list[str]
    attention: Attention


@operation(Who.ANYONE, tool=True)
def get_board_state(tx: Tx, args: GetBoardState) -> BoardState:
    """How many tasks have each status, the first cards of each, the projects, and how much waits on people."""
    totals = tx.all("SELECT * FROM task_counts WHERE workspace_id = :workspace AND total > 0")
    counts: dict[str, int] = dict.fromkeys(STATUSES, 0)
    for row in totals:
        if args.project in (None, row.project):
            counts[row.status] += row.total
    return BoardState(
        counts=counts,
        cards={status: _first_cards(tx, status, args) if total else [] for status, total in counts.items()},
        projects=sorted({row.project for row in totals} - {""}),
        attention=attention.measure(tx),
    )


def _first_cards(tx: Tx, status: str, args: GetBoardState) -> list[Card]:
    """Open columns are in the ready order; closed ones show what closed last."""
    project = "AND project = :project" if args.project else ""
    order = (
        f"AND NOT ({IS_OPEN}) ORDER BY moved_at DESC"
        if status in CLOSED
        else "ORDER BY priority, due_order, position"
    )
    rows = tx.all(
        f"""SELECT {CARD_COLUMNS} FROM tasks t
            WHERE workspace_id = :workspace AND status = :status {project} {order} LIMIT :limit""",
        status=status,
        project=args.project,
        limit=args.limit,
    )
    return [tasks.card(tx, task) for task in rows]
