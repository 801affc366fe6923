"""Runs the API, and says where it is once it listens."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from functools import partial

import uvicorn
from fastapi import FastAPI

from claimboard.board.service import Board
from claimboard.runtime import connections
from claimboard.runtime.greeting import greeting
from claimboard.runtime.pulse import Pulse

Announce = Callable[[FastAPI], Awaitable[str]]


class HttpServer(uvicorn.Server):
    def __init__(self, app: FastAPI, announce: Announce | None) -> None:
        config = uvicorn.Config(
            app,
            http=connections.protocol(share_of_open_files=3 / 4),
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="on",
            ws="none",
            timeout_keep_alive=75,
            timeout_graceful_shutdown=3,
        )
        super().__init__(config)
        self._board: Board = app.state.board
        self._announce = partial(announce, app) if announce else partial(greeting, self._board)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        pulse = Pulse(self._board)
        await pulse.beat_if_due()
        self._beating = asyncio.create_task(pulse.keep_beating())
        await super().startup(sockets)
        print(await self._announce(), flush=True)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._beating.cancel()
        self._board.wakeups.close()  # Calls that only wait should not hold up the stop.
        await super().shutdown(sockets)
