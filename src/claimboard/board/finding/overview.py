"""get_board_state: the board at a glance."""

from pydantic import Field

from claimboard.board.basics.shapes import Input, Name, Output
from claimboard.board.calls.operations import operation
from claimboard.board.core import attention, columns
from claimboard.board.core.attention import Attention
from claimboard.board.core.tasks import Card
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.tasks import STATUSES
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
        cards={
            status: columns.cards(tx, status, args.project, args.limit) if total else []
            for status, total in counts.items()
        },
        projects=sorted({row.project for row in totals} - {""}),
        attention=attention.measure(tx),
    )
