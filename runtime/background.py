"""The process behind the API: the relay, the sweeper and the worker.

It is a process of its own because workflow code would otherwise hold Python's lock while agents' calls wait.
"""

import asyncio
import os
import signal
import sys
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import closing, suppress
from typing import Any

import structlog
import uvloop
from temporalio.service import RPCError

from board.refusals import Refusal
from board.service import Board
from board.settings import Settings
from board.storage.migrate import migrate
from runtime import logs, sweeper, temporal_client
from runtime.relay import relay_once
from runtime.working import work

RETRY_SECONDS = 1

log = structlog.get_logger()


def run_worker(settings: Settings) -> None:
    """`claimboard worker`: a worker alone."""
    logs.configure()
    with closing(Board(settings)) as board:
        migrate(board.database)
        uvloop.run(_until_stopped(_work_alone(board)))


async def _work_alone(board: Board) -> None:
    temporal = await temporal_client.connect(board.settings)
    log.info("the worker is running")
    await work(board, temporal)


async def _serve_behind(board: Board, *, with_worker: bool) -> None:
    # Standard input is a pipe from `serve`, so its end means that `serve` has died.
    asyncio.get_running_loop().add_reader(sys.stdin, os._exit, 1)
    sweep_seconds = board.settings.sweep_seconds
    async with asyncio.TaskGroup() as duties:
        if sweep_seconds:
            duties.create_task(_repeat("sweeper", lambda: sweeper.settle_overdue(board), sweep_seconds))
        temporal = await temporal_client.connect(board.settings)
        duties.create_task(_repeat("relay", lambda: relay_once(board, temporal), RETRY_SECONDS))
        if sweep_seconds:
            duties.create_task(
                _repeat("census", sweeper.WorkflowCensus(board, temporal).restart_missing, sweep_seconds)
            )
        if with_worker:
            duties.create_task(work(board, temporal))


async def _repeat(name: str, duty: Callable[[], Awaitable[float | None]], seconds: float) -> None:
    """Runs a duty for ever, whatever goes wrong. It may return how long to wait before its next pass."""
    while True:
        wait = None
        try:
            wait = await duty()
        except (Refusal, RPCError) as outage:
            log.warning("a background pass was put off", duty=name, reason=str(outage))
        except Exception:
            log.exception("a background pass failed", duty=name)
        await asyncio.sleep(seconds if wait is None else wait)


async def _until_stopped(duties: Coroutine[Any, Any, None]) -> None:
    running = asyncio.create_task(duties)
    for stop in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(stop, running.cancel)
    with suppress(asyncio.CancelledError):
        await running


if __name__ == "__main__":
    logs.configure()
    with closing(Board(Settings.model_validate_json(sys.stdin.buffer.readline()))) as _board:
        uvloop.run(_until_stopped(_serve_behind(_board, with_worker="--no-worker" not in sys.argv)))
