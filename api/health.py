"""Whether the server lives, and whether it can serve calls."""

import asyncio
from typing import Literal

from fastapi import APIRouter

from board import counters, outbox
from board.service import Board
from board.shapes import Output
from board.transaction import Tx

PROBE_SECONDS = 1


class Alive(Output):
    status: Literal["ok"] = "ok"


class Ready(Alive):
    temporal: Literal["up", "down"]
    outbox_pending: int
    sweeper_rescues: int


def router(board: Board, temporal_address: str) -> APIRouter:
    routes = APIRouter(tags=["Health"])

    @routes.get("/healthz")
    async def healthz() -> Alive:
        """The process lives."""
        return Alive()

    @routes.get("/readyz")
    async def readyz() -> Ready:
        """Calls can be served. That takes the database, but not Temporal."""
        temporal = await _probe(temporal_address)

        def read(tx: Tx) -> Ready:
            rescues = counters.total(tx, counters.SWEEPER_RESCUES)
            return Ready(temporal=temporal, outbox_pending=outbox.pending(tx), sweeper_rescues=rescues)

        return await board.read(None, read)

    return routes


async def _probe(address: str) -> Literal["up", "down"]:
    host, _, port = address.rpartition(":")
    try:
        async with asyncio.timeout(PROBE_SECONDS):
            _, connection = await asyncio.open_connection(host.strip("[]"), int(port))
    except (OSError, ValueError):
        return "down"
    connection.close()
    return "up"
