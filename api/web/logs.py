"""A log's own page, and what the script fetches to follow a log or a card. It asks, so no log wakes a page."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse, JSONResponse

from claimboard.api.web.rendering import templates
from claimboard.api.web.text import printed
from claimboard.api.web.visit import Visiting
from claimboard.board.pages import logs

router = APIRouter()

MOST_CARDS = 100
FRESH = {"Cache-Control": "no-store"}


@router.get("/runs/doing")
async def show_doing(visit: Visiting, run: Annotated[list[str], Query(max_length=MOST_CARDS)]) -> Response:
    doing = await visit.read(logs.doing, run)
    return JSONResponse({id: printed(line) for id, line in doing.items()}, headers=FRESH)


@router.get("/runs/{id}/log")
async def show_run_log(visit: Visiting, id: str, cursor: str = "") -> Response:
    log = await visit.call("get_run_log", runId=id, cursor=cursor)
    if cursor:
        return await _show_entries(log)
    key, attempt = await visit.read(logs.about_run, id.strip())
    return await _show_whole(visit, log, f"Log of run {attempt}", key, f"/tasks/{key}")


@router.get("/threads/{id}/log")
@router.get("/threads/{id}/sender-log")
async def show_thread_log(visit: Visiting, id: str, cursor: str = "") -> Response:
    of_sender = visit.request.url.path.endswith("/sender-log")
    log = await visit.call("get_thread_log", threadId=id, ofSender=of_sender, cursor=cursor)
    if cursor:
        return await _show_entries(log)
    return await _show_whole(
        visit, log, "The sender's log" if of_sender else "Log", "Thread", f"/threads/{id}"
    )


async def _show_entries(log: Any) -> Response:
    """Not as a page, which would use up the message that is meant for the next one."""
    entries = await asyncio.to_thread(templates.get_template("log_entries.html").render, log=log)
    return HTMLResponse(entries, headers=FRESH)


async def _show_whole(visit: Visiting, log: Any, heading: str, subject: str, back: str) -> Response:
    return await visit.show("log.html", log=log, heading=heading, subject=subject, back=back)
