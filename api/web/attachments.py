"""Attaching a file on a task's page, seeing or saving one, and the list from which they are removed."""

from fastapi import APIRouter, Depends, Request, Response

from claimboard.api.attachments import serve_file, take_file
from claimboard.api.web.forms import Posted
from claimboard.api.web.rendering import redirect
from claimboard.api.web.session import Person
from claimboard.api.web.visit import Visiting
from claimboard.board.basics.refusals import invalid
from claimboard.board.core.attachments import ANY_FILE

# Under /tasks, to which the session's cookie is sent.
router = APIRouter(prefix="/tasks/attachments")

ON_A_PAGE = 50


def _require_a_bare_file(request: Request) -> None:
    """Before the session's key is looked for, which would read a form's body."""
    if request.headers.get("content-type") != ANY_FILE:
        raise invalid("body", f"must be the file itself, as {ANY_FILE}")


@router.post("", dependencies=[Depends(_require_a_bare_file)])
async def attach(request: Request, person: Person) -> Response:
    attached = await take_file(request, person)
    return redirect(f"/tasks/{attached.key}", f"{attached.name} is attached")


@router.get("")
async def show_all(visit: Visiting, task: str = "", cursor: str = "") -> Response:
    listed = await visit.call("list_attachments", taskId=task or None, cursor=cursor or None, limit=ON_A_PAGE)
    return await visit.show("attachments.html", listed=listed, task=task)


@router.get("/{id}")
async def show_file(request: Request, person: Person, id: str) -> Response:
    return await serve_file(request, person, id)


@router.post("/{id}/remove")
async def remove(visit: Visiting, id: str, back: Posted = "") -> Response:
    """`back` is the query of the list to return to."""
    removed = await visit.call("remove_attachment", attachmentId=id)
    page = f"{router.prefix}{back}" if back.startswith("?") else f"/tasks/{removed.key}"
    return redirect(page, f"{removed.name} is removed")
