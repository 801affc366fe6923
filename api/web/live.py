"""Tells open pages that something happened in their workspace. They then ask for themselves again."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress

from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from claimboard.api.web.visit import Visiting
from claimboard.board.core import projects
from claimboard.board.notifications import attempts
from claimboard.board.storage.wakeups import Wakeups

router = APIRouter()

# The browser then reconnects, which checks its session again and comes before most proxies' idle limit.
STREAM_SECONDS = 50
PAUSE_SECONDS = 0.2


@router.get("/live")
async def live(visit: Visiting) -> StreamingResponse:
    return StreamingResponse(
        _changes(visit.board.wakeups, visit.caller.workspace_id),
        media_type="text/event-stream",
        headers={"Cache-Control": "no-store", "X-Accel-Buffering": "no"},
    )


async def _changes(wakeups: Wakeups, workspace_id: str) -> AsyncIterator[str]:
    """The first message covers whatever happened between drawing the page and connecting."""
    ends_at = asyncio.get_running_loop().time() + STREAM_SECONDS
    with (
        wakeups.listen(workspace_id) as woken,
        wakeups.listen(attempts.topic(workspace_id), woken),
        wakeups.listen(projects.topic(workspace_id), woken),
        suppress(TimeoutError),
    ):
        while not wakeups.closed:
            woken.clear()
            yield "retry: 500\ndata: changed\n\n"
            async with asyncio.timeout_at(ends_at):
                await asyncio.sleep(PAUSE_SECONDS)
                await woken.wait()
