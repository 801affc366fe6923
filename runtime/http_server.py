"""Runs the API, and says where it is once it listens."""

import socket

import uvicorn
from starlette.types import ASGIApp

from board.service import Board
from runtime.greeting import greeting


class HttpServer(uvicorn.Server):
    def __init__(self, app: ASGIApp, board: Board) -> None:
        config = uvicorn.Config(
            app,
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="on",
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=3,
        )
        super().__init__(config)
        self._board = board

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        print(await greeting(self._board), flush=True)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._board.wakeups.close()  # Calls that only wait should not hold up the stop.
        await super().shutdown(sockets)
