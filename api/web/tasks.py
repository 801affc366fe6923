"""A task's page, and what a person does there or by dragging a card: comment, take, finish, move."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Response

from api.web.forms import Posted
from api.web.rendering import redirect
from api.web.visit import Visiting
from board import tasks
from board.pages import cards
from board.pages import task as task_page
from board.refusals import Refusal
from board.shapes import Page, parse
from board.tasks import PRIORITIES
from board.transaction import Tx

router = APIRouter()

EVENTS_ON_A_PAGE = 60
MOVED = {
    "backlog": "is in the backlog",
    "todo": "is up for taking",
    "doing": "is yours",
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
    return redirect(f"/tasks/{updated.task.key}", "Comment added")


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
    changes, remark = await visit.read(_plan_move, key, seen, side, neighbour)
    task = (await visit.call("update_task", id=key, status=status or None, **changes)).task
    moved = MOVED.get(status, "is moved")
    return redirect(
        f"/board{board}" if board.startswith("?") else f"/tasks/{task.key}", f"{task.key} {moved}{remark}"
    )


def _plan_move(tx: Tx, key: str, seen: str, side: str, neighbour_key: str) -> tuple[dict[str, Any], str]:
    task = tasks.find(tx, key)
    if task.status != seen:  # Or an old page could end a run that the person never knew of.
        raise Refusal(
            "moved_meanwhile", f"{tasks.key(task)} has moved to {task.status}.", "Look again first."
        )
    if not side:
        return {}, ""
    neighbour = cards.first_of_its_priority(tx, task) if side == "top" else tasks.find(tx, neighbour_key)
    remark = (
        f", with {PRIORITIES[neighbour.priority]} priority" if neighbour.priority != task.priority else ""
    )
    if neighbour.due_at != task.due_at:
        remark += ". Within a priority, due dates decide the order"
    return cards.beside(tx, task, neighbour, above=side != "below"), remark
