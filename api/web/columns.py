"""The Board: tasks in columns, or in a list when they are searched or filtered."""

from fastapi import APIRouter, Response

from claimboard.api.web.visit import Visiting
from claimboard.board.core import members
from claimboard.board.pages import cards

router = APIRouter()

CARDS_IN_A_COLUMN = 25
ROWS_IN_A_LIST = 50
FILTERS = ("query", "status", "label", "assignee", "parent")


@router.get("/board")
async def show_board(visit: Visiting, project: str = "", cursor: str = "") -> Response:
    filters = {name: value for name in FILTERS if (value := visit.request.query_params.get(name, "").strip())}
    scope = {"project": project} if project.strip() else {}
    state = await visit.call("get_board_state", **scope, limit=0 if filters else CARDS_IN_A_COLUMN)
    if filters:
        found = await visit.call("search", **filters, **scope, cursor=cursor, limit=ROWS_IN_A_LIST)
        shown = found.tasks
    else:
        found, shown = None, [card for column in state.cards.values() for card in column]
    return await visit.show(
        "board.html",
        state=state,
        found=found,
        filters=filters | scope,
        marks=await visit.read(cards.marks, shown),
        members=await visit.read(members.choices, "agent", "person"),
    )
