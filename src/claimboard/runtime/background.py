"""The process behind the API: the relay, the sweeper, the pruner and the worker.

It is a process of its own because workflow code would otherwise hold Python's lock while agents' calls wait.
"""

import asyncio
import gc
import os
import sys
from collections.abc import Awaitable, Callable
from contextlib import closing

import structlog
import uvloop
from temporalio.service import RPCError

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.settings import Settings
from claimboard.board.core import indexing
from claimboard.board.service import Board
from claimboard.board.storage import pruning
from claimboard.runtime import logs, sweeper
from claimboard.runtime.relay import relay_once
from claimboard.runtime.stopping import until_stopped
from claimboard.runtime.temporal import connection
from claimboard.runtime.working import work

RETRY_SECONDS = 1
INDEXER_SECONDS = 2
PRUNE_SECONDS = 60
PAUSE_BETWEEN_BATCHES = 0.05
# After each statement, a transaction waits for Python's lock behind workflow code, and on SQLite every agent's
# write waits with it. Python's own 5 ms would make that wait far longer than the statements.
THREAD_SWITCH_SECONDS = 0.0002

log = structlog.get_logger()


async def _serve_behind(board: Board, *, with_worker: bool) -> None:
    # Standard input is a pipe from `serve`, so its end means that `serve` has died.
    asyncio.get_running_loop().add_reader(sys.stdin, os._exit, 1)
    sweep_seconds = board.settings.sweep_seconds
    async with asyncio.TaskGroup() as duties:
        if sweep_seconds:
            duties.create_task(_repeat("sweeper", lambda: sweeper.settle_overdue(board), sweep_seconds))
        duties.create_task(_repeat("pruner", lambda: _prune(board), PRUNE_SECONDS))
        duties.create_task(_repeat("indexer", indexing.Stranded(board).finish, INDEXER_SECONDS))
        temporal = await connection.connect(board.settings)
        duties.create_task(_repeat("relay", lambda: relay_once(board, temporal), RETRY_SECONDS))
        if sweep_seconds:
            duties.create_task(
                _repeat("census", sweeper.WorkflowCensus(board, temporal).restart_missing, sweep_seconds)
            )
        if with_worker:
            duties.create_task(work(board, temporal))


async def _prune(board: Board) -> float:
    return PAUSE_BETWEEN_BATCHES if await board.write(None, pruning.prune) else PRUNE_SECONDS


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


if __name__ == "__main__":
    _settings = Settings.model_validate_json(sys.stdin.buffer.readline())
    logs.configure(_settings)
    gc.freeze()
    sys.setswitchinterval(THREAD_SWITCH_SECONDS)
    with closing(Board(_settings)) as _board:
        uvloop.run(until_stopped(_serve_behind(_board, with_worker="--no-worker" not in sys.argv)))
