"""`claimboard worker`: a worker alone, which answers /healthz and /readyz if it is given a port."""

import asyncio
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, nullcontext
from typing import Any

import structlog
import uvicorn
import uvloop

from claimboard.api import health
from claimboard.board.basics.settings import Settings
from claimboard.board.service import Board
from claimboard.board.storage.migrate import migrate
from claimboard.runtime import logs
from claimboard.runtime.connections import protocol
from claimboard.runtime.data_lock import is_locked
from claimboard.runtime.listening import listen
from claimboard.runtime.stopping import until_stopped
from claimboard.runtime.temporal import connection
from claimboard.runtime.temporal.embedded import temporal_address
from claimboard.runtime.temporal.security import check_temporal_settings
from claimboard.runtime.working import work

log = structlog.get_logger()


def run_worker(settings: Settings) -> None:
    logs.configure(settings)
    check_temporal_settings(settings)
    port, if_taken = settings.worker_port, "Set another CLAIMBOARD_WORKER_PORT."
    with (
        listen(settings.host, port, if_taken) if port else nullcontext() as listener,
        closing(Board(settings)) as board,
    ):
        migrate(board.database, is_served=lambda: is_locked(settings))
        uvloop.run(until_stopped(_work(board, listener)))
    log.info("the worker has stopped")


async def _work(board: Board, listener: socket.socket | None) -> None:
    working = asyncio.Event()
    async with _reporting_health(board, working, listener) if listener else nullcontext():
        temporal = await connection.connect(board.settings)
        log.info("the worker is running")
        await work(board, temporal, working)


class HealthServer(uvicorn.Server):
    def capture_signals(self) -> Any:
        """They are the worker's, and its health is reported until it has drained."""
        return nullcontext()


@asynccontextmanager
async def _reporting_health(
    board: Board, working: asyncio.Event, listener: socket.socket
) -> AsyncIterator[None]:
    app = health.worker_app(board, temporal_address(board.settings), working)
    http = protocol(share_of_open_files=1 / 8)
    server = HealthServer(
        uvicorn.Config(app, http=http, log_config=None, access_log=False, lifespan="off", ws="none")
    )
    serving = asyncio.create_task(server.serve([listener]))
    try:
        yield
    finally:
        server.should_exit = True
        await serving
