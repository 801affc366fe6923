"""A task's page, and what a person does there or by dragging a card: comment, take, finish, move."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from claimboard.api.web.forms import Posted
from claimboard.api.web.rendering import redirect
from claimboard.api.web.visit import Visiting
from claimboard.board.basics.shapes import Page, parse
from claimboard.board.pages import task as task_page
from claimboard.board.planning.moving import Moved

router = APIRouter()

EVENTS_ON_A_PAGE = 60
MOVED = {
    "backlog": "is in the backlog",
    "todo": "is up for taking",
    "doing": "is yours",
    "verifying": "waits for its verification again",
    "review": "waits for review again",
    "done": "is done",
    "dropped": "is dropped",
}


@router.get("/tasks/{key}")
async def show_task(visit: Visiting, key: str, cursor: str = "", whole: int = 0) -> Response:
    """`whole` is the one event whose long text is not cut short."""
    page = await visit.read(task_page.read, key, parse(Page, {"cursor": cursor, "limit": EVENTS_ON_A_PAGE}))
    return await visit.show(
        "task.html", **vars(page), cursor=cursor, whole=whole, most_linked=task_page.MOST_LINKED
    )


@router.post("/tasks/{key}/comment")
async def comment(visit: Visiting, key: str, text: Posted = "") -> Response:
    updated = await visit.call("update_task", id=key, comment=text)
    sent = f", and sent to {', '.join(updated.sent_to)}" if updated.sent_to else ""
    return redirect(
        f"/tasks/{updated.task.key}", ". ".join(filter(None, [f"Comment added{sent}", updated.hint]))
    )


@router.post("/tasks/{key}/move")
async def move(
    visit: Visiting,
    key: str,
    seen: Posted,
    status: Posted = "",
    side: Posted = "",
    neighbour: Annotated[str, Form(pattern=r"^[\w-]*$")] = "",
    board: Posted = "",
) -> Response:
    """`side` is above or below `neighbour`, or top. `board` is the query of the Board to return to."""
    moved = await visit.call(
        "move_task", id=key, seen=seen, status=status or None, side=side or None, neighbour=neighbour or None
    )
    return redirect(
        f"/board{board}" if board.startswith("?") else f"/tasks/{moved.key}",
        f"{moved.key} {_outcome(moved, status and moved.status)}{_remark(moved)}",
    )


def _outcome(moved: Moved, status: str) -> str:
    if moved.stayed:
        return "stays where it was"
    if status == "todo" and moved.blocked:
        return "is in To do, where it waits for other tasks"
    return MOVED.get(status, "is moved")


def _remark(moved: Moved) -> str:
    """What a person might not expect of putting one beside the other."""
    remark = f", with {moved.new_priority} priority" if moved.new_priority else ""
    return f"{remark}. Within a priority, due dates decide the order" if moved.due_dates_differ else remark
