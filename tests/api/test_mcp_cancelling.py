"""A cancelled agent_inbox takes no message, even where the cancellation reaches another process."""

import asyncio
import json
from contextlib import AsyncExitStack, asynccontextmanager, closing

import httpx2
import pytest

from claimboard.api.mcp import McpDoor
from claimboard.board.service import Board
from tests.support.delegation import trigger
from tests.support.mcp_client import ACCEPT, post

# Far longer than being woken takes, and shorter than the wait.
ENDED_WITHIN = 30


@asynccontextmanager
async def door(board):
    mcp = McpDoor(board)
    async with board.wakeups.running(), mcp.sessions.run():
        with board.wakeups.listen("") as connected:
            await connected.wait()
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(mcp), base_url="http://board") as http:
            yield http


@pytest.mark.parametrize(
    ("canceller", "request_id", "is_cancelled"),
    [("rival", 1, True), ("rival", 2, False), ("agent", 1, False)],
)
def test_only_the_call_that_was_cancelled_gets_nothing(
    board, clock, workspace, canceller, request_id, is_cancelled
):
    agent, rival = workspace.agent, workspace.rival

    async def scenario(first, second):
        async with AsyncExitStack() as doors:
            http = await doors.enter_async_context(door(first))
            # On SQLite there is only one API process.
            other = http if board.database.file else await doors.enter_async_context(door(second))
            arguments = {"waitSeconds": 45}
            call = asyncio.create_task(
                post(http, rival.token, "tools/call", name="agent_inbox", arguments=arguments)
            )
            while rival.id not in first.wakeups._listeners:
                await asyncio.sleep(0.005)
            cancellation = {
                "jsonrpc": "2.0",
                "method": "notifications/cancelled",
                "params": {"requestId": request_id},
            }
            headers = {"Authorization": f"Bearer {getattr(workspace, canceller).token}", "Accept": ACCEPT}
            assert (await other.post("/api/mcp", json=cancellation, headers=headers)).status_code == 202
            trigger(agent, rival)
            response = await asyncio.wait_for(call, ENDED_WITHIN)
            return json.loads(response.json()["result"]["content"][0]["text"])

    with closing(Board(board.settings, clock)) as first, closing(Board(board.settings, clock)) as second:
        answer = asyncio.run(scenario(first, second))
    assert answer.get("error") == ("hung_up" if is_cancelled else None)
    assert len(rival.agent_inbox()["messages"]) == is_cancelled
