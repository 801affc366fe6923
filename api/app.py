"""The FastAPI application: every door to the board."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exception_handlers import http_exception_handler
from starlette.exceptions import HTTPException
from starlette.routing import Route

from claimboard.api import attachments, diagnosis, health, logins, mcp, metrics, rest, transfer
from claimboard.api.addresses import MCP_PATH
from claimboard.api.calls import refused
from claimboard.api.guard import Guard
from claimboard.api.hangups import Hangups
from claimboard.api.oauth import routes as oauth
from claimboard.api.web import site
from claimboard.api.web.headers import PageHeaders
from claimboard.board.basics.refusals import Refusal
from claimboard.board.service import Board


class App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        document = super().openapi()
        document["components"]["securitySchemes"] = {"bearer": {"type": "http", "scheme": "bearer"}}
        return document


def create_app(board: Board, temporal_address: str, examine: diagnosis.Examine) -> FastAPI:
    mcp_door = mcp.McpDoor(board)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        async with board.wakeups.running(), mcp_door.sessions.run():
            yield

    app = App(
        title="Claimboard",
        version=version("claimboard"),
        lifespan=lifespan,
        openapi_url="/openapi.json",
        docs_url=None,  # FastAPI's own pages load their scripts from elsewhere.
        redoc_url=None,
        # A route, because a mount answers its bare path with a redirect, which breaks clients' sign-in.
        routes=[Route(MCP_PATH, mcp_door)],
        exception_handlers={Refusal: _on_refusal, HTTPException: _on_http_error},
    )
    app.state.board = board
    app.state.is_demo = False
    app.add_middleware(Hangups)
    app.add_middleware(Guard, settings=board.settings)
    app.add_middleware(PageHeaders, settings=board.settings)
    rest.add_routes(app, board)
    app.include_router(transfer.router(board))
    app.include_router(attachments.router)
    app.include_router(oauth.router)
    app.include_router(logins.router)
    app.include_router(health.router(board, temporal_address))
    app.include_router(diagnosis.router(board, examine))
    app.include_router(metrics.router(board))
    site.add_pages(app)
    return app


async def _on_refusal(_: Request, refusal: Refusal) -> Response:
    return refused(refusal)


async def _on_http_error(request: Request, error: HTTPException) -> Response:
    if request.url.path.startswith("/api/") and error.status_code in (404, 405):
        response = refused(rest.unrouted(request))
        response.headers.update(error.headers or {})
        return response
    return await http_exception_handler(request, error)
