"""A task's page, and what a person does there or by dragging a card: comment, take, finish, move."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Response

from claimboard.api.web.forms import Posted
from claimboard.api.web.rendering import redirect
from claimboard.api.web.visit import Visiting
from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import Page, parse
from claimboard.board.core import tasks
from claimboard.board.core.tasks import PRIORITIES
from claimboard.board.pages import task as task_page
from claimboard.board.planning import editing, ordering
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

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
    moved, remark = await visit.write(_move, key, seen, status, side, neighbour)
    return redirect(
        f"/board{board}" if board.startswith("?") else f"/tasks/{moved}",
        f"{moved} {MOVED.get(status, 'is moved')}{remark}",
    )


def _move(tx: Tx, key: str, seen: str, status: str, side: str, neighbour_key: str) -> tuple[str, str]:
    """In one transaction, so that no agent can claim the task between the look and the move."""
    task = tasks.find(tx, key)
    if task.status != seen:  # Or an old page could end a run that the person never knew of.
        raise Refusal(
            "moved_meanwhile", f"{tasks.key(task)} has moved to {task.status}.", "Look again first."
        )
    changes: dict[str, Any] = {"id": task.id, "status": status or None}
    remark = ""
    if side:
        neighbour = ordering.first_like(tx, task) if side == "top" else tasks.find(tx, neighbour_key)
        position = ordering.position_below if side == "below" else ordering.position_above
        changes |= {"priority": PRIORITIES[neighbour.priority], "position": position(tx, task, neighbour)}
        remark = _remark(task, neighbour)
    editing.update_task(tx, parse(editing.UpdateTask, changes))
    return tasks.key(task), remark


def _remark(task: Task, neighbour: Task) -> str:
    """What a person might not expect of putting one beside the other."""
    remark = ""
    if neighbour.priority != task.priority:
        remark += f", with {PRIORITIES[neighbour.priority]} priority"
    if neighbour.due_at != task.due_at:
        remark += ". Within a priority, due dates decide the order"
    return remark
