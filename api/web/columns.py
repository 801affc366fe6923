"""The Board: tasks in columns, or in a list when they are searched or filtered."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from claimboard.api.web.visit import Visiting
from claimboard.board.core import members
from claimboard.board.pages import cards, code, label_filter, queue

router = APIRouter()

CARDS_IN_A_COLUMN = 25
ROWS_IN_A_LIST = 50
FILTERS = ("query", "status", "label", "assignee", "parent")


@router.get("/board")
async def show_board(
    visit: Visiting, project: str = "", cursor: str = "", skip: Annotated[int, Query(ge=0, le=10**9)] = 0
) -> Response:
    """A status with an order of its own is listed in that order, unless other filters narrow it."""
    filters = {name: value for name in FILTERS if (value := visit.request.query_params.get(name, "").strip())}
    scope = {"project": " ".join(project.split())} if project.strip() else {}
    state = await visit.call("get_board_state", **scope, limit=0 if filters else CARDS_IN_A_COLUMN)
    labels = await visit.read(label_filter.read, filters.get("label", ""))
    found = stretch = None
    if filters.keys() == {"status"} and filters["status"] in queue.STATUSES:
        stretch = await visit.read(queue.read, filters["status"], scope.get("project"), skip, ROWS_IN_A_LIST)
        shown = stretch.cards
    elif filters:
        wanted = filters | scope | {"label": labels.meant or None}
        found = await visit.call("search", **wanted, cursor=cursor, limit=ROWS_IN_A_LIST)
        shown = found.tasks
    else:
        shown = [card for column in state.cards.values() for card in column]
    return await visit.show(
        "board.html",
        state=state,
        found=found,
        stretch=stretch,
        stretch_length=ROWS_IN_A_LIST,
        labels=labels,
        filters=filters | scope,
        queues=await visit.read(code.queues, scope.get("project")),
        marks=await visit.read(cards.marks, shown),
        members=await visit.read(members.choices, "agent", "person"),
    )
