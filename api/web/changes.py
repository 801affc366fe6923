"""Repositories: a change's diff, a person's mend or revert, and a project's runners and landing."""

import re
from typing import Annotated
from urllib.parse import urlencode

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse

from claimboard.api.web.diffs import process
from claimboard.api.web.forms import Posted
from claimboard.api.web.rendering import redirect
from claimboard.api.web.visit import Visit, Visiting
from claimboard.board.basics.refusals import invalid
from claimboard.board.core import members
from claimboard.board.pages import code

router = APIRouter()


@router.get("/tasks/{key}/diff")
async def show_diff(
    visit: Visiting,
    key: str,
    receipt: str = "",
    since: bool = False,
    comments: bool = False,
    file: Annotated[int | None, Query(ge=0)] = None,
    start: Annotated[int, Query(ge=0)] = 0,
) -> Response:
    """Part of a page, which its script fetches once. So no redraw pays for the diff."""
    stored = await visit.read(code.stored_diff, key, receipt, since)
    query = urlencode({"receipt": receipt, "since": int(since), "comments": int(comments)})
    html = await process.draw(
        **vars(stored),
        since=since,
        file=file,
        start=start,
        comments=comments,
        address=f"{visit.request.url.path}?{query}",
    )
    return HTMLResponse(html, headers={"Cache-Control": "no-store"})


@router.post("/tasks/{key}/land")
async def land(visit: Visiting, key: str, commit: Posted = "") -> Response:
    if not re.fullmatch("[0-9a-fA-F]{7,64}", commit.strip()):
        raise invalid("commit", "must be a hash of 7 digits or more, as git rev-parse HEAD prints it")
    task = (await visit.call("land_commit", id=key, commit=commit)).task
    return redirect(f"/tasks/{task.key}", "A runner will verify your commit, and land it")


@router.post("/tasks/{key}/revert")
async def revert(visit: Visiting, key: str) -> Response:
    task = (await visit.call("revert_task", id=key)).task
    return redirect(f"/tasks/{task.key}", f"{task.key} is the revert. A runner will verify and land it")


@router.post("/projects/resume")
async def resume(visit: Visiting, name: Posted, board: Posted = "") -> Response:
    """`board` is the query of the Board to return to."""
    project = (await visit.call("resume_landing", name=name)).project
    back = f"/board{board}".removesuffix("?") if board.startswith("?") else "/settings/projects"
    return redirect(back, f"Changes land in {project.name} again")


@router.get("/settings/projects")
async def show_projects(visit: Visiting) -> Response:
    return await visit.show(
        "settings_projects.html",
        projects=(await visit.call("list_projects")).projects,
        agents=await visit.read(members.choices, "agent"),
    )


@router.post("/settings/projects/add")
async def add_runner(visit: Visiting, name: Posted = "", id: Posted = "") -> Response:
    await visit.call("update_project", name=name, runners=[*await _runners_now(visit, name), id])
    return redirect("/settings/projects", "It may now verify and land")


@router.post("/settings/projects/remove")
async def remove_runner(visit: Visiting, name: Posted, id: Posted) -> Response:
    await visit.call("update_project", name=name, runners=sorted(set(await _runners_now(visit, name)) - {id}))
    return redirect("/settings/projects", "It no longer verifies or lands")


async def _runners_now(visit: Visit, name: str) -> list[str]:
    """Not those that the page showed, or a page that is out of date would bring a removed one back."""
    if not name.strip():
        raise invalid("project", "needs a name")
    listed = (await visit.call("list_projects", name=name)).projects
    return [runner.id for project in listed for runner in project.runners]
