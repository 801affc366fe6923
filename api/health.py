"""Whether a process lives, and whether it can do its job."""

import asyncio
from typing import Literal

from fastapi import APIRouter, FastAPI, Response

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import Output
from claimboard.board.core import outbox
from claimboard.board.service import Board
from claimboard.board.storage import counters
from claimboard.board.storage.transaction import Tx

PROBE_SECONDS = 1
State = Literal["up", "down"]


class Alive(Output):
    status: Literal["ok"] = "ok"


class Ready(Alive):
    temporal: State
    outbox_pending: int
    sweeper_rescues: int


class WorkerHealth(Output):
    working: bool
    temporal: State
    database: State


async def healthz() -> Alive:
    """The process lives."""
    return Alive()


def router(board: Board, temporal_address: str) -> APIRouter:
    routes = APIRouter(tags=["Health"])
    routes.get("/healthz")(healthz)

    @routes.get("/readyz")
    async def readyz() -> Ready:
        """Calls can be served. That takes the database, but not Temporal."""
        temporal = await _probe(temporal_address)

        def read(tx: Tx) -> Ready:
            rescues = counters.total(tx, counters.SWEEPER_RESCUES)
            return Ready(temporal=temporal, outbox_pending=outbox.pending(tx), sweeper_rescues=rescues)

        return await board.read(None, read)

    return routes


def worker_app(board: Board, temporal_address: str, working: asyncio.Event) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.get("/healthz")(healthz)

    @app.get("/readyz")
    async def readyz(response: Response) -> WorkerHealth:
        """A worker needs both Temporal and the database. It is not ready while it connects or drains."""
        temporal = await _probe(temporal_address)
        database: State
        try:
            database = await board.read(None, lambda _: "up")
        except Refusal:
            database = "down"
        if not (working.is_set() and temporal == database == "up"):
            response.status_code = 503
        return WorkerHealth(working=working.is_set(), temporal=temporal, database=database)

    return app


async def _probe(address: str) -> State:
    host, _, port = address.rpartition(":")
    try:
        async with asyncio.timeout(PROBE_SECONDS):
            _, connection = await asyncio.open_connection(host.strip("[]"), int(port))
    except (OSError, ValueError):
        return "down"
    connection.close()
    return "up"
