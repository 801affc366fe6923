"""Serves the embedded Temporal's UI, to this machine's own pages alone.

Temporal's own server for it answers to any Host, so a page on another site could point its name here and use it.
"""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property

import httpx2
import uvicorn
from markdown_it import MarkdownIt
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles

from claimboard.api.guard import Guard
from claimboard.board.basics.settings import Settings
from claimboard.runtime import connections
from claimboard.runtime.listening import listen
from claimboard.runtime.temporal import ui_files
from claimboard.runtime.temporal.dev_server import API_HOST
from claimboard.runtime.temporal.embedded import EmbeddedTemporal
from claimboard.runtime.temporal.ports import LOOPBACK

METHODS = ["GET", "POST", "PUT", "PATCH", "DELETE"]
HEADERS = [("X-Frame-Options", "SAMEORIGIN"), ("X-Content-Type-Options", "nosniff")]
MARKDOWN = MarkdownIt("js-default", {"breaks": True})
MARKDOWN_PAGE = """<!doctype html><meta charset="utf-8"><meta name="color-scheme" content="{theme}">
<base target="_blank"><style>body {{ margin: 0; font: 14px sans-serif; color: {ink} }} p {{ margin: 0 }}</style>
<main>{html}</main>"""
MARKDOWN_POLICY = {"Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'"}


@contextmanager
def serving(temporal: EmbeddedTemporal, settings: Settings) -> Iterator[None]:
    """On a thread of its own, for as long as the block runs."""
    own_address = settings.model_copy(update={"public_url": settings.temporal_ui_url})
    config = uvicorn.Config(
        Guard(_Ui(temporal).app(), own_address, setting="CLAIMBOARD_TEMPORAL_UI_URL"),
        http=connections.protocol(share_of_open_files=1 / 32),  # The API is in the same process.
        headers=HEADERS,
        log_config=None,
        access_log=False,
        server_header=False,
        lifespan="off",
        ws="none",
        timeout_graceful_shutdown=3,
    )
    server = uvicorn.Server(config)
    listener = listen(LOOPBACK, temporal.ui_port, "Set another CLAIMBOARD_TEMPORAL_PORT.")
    thread = threading.Thread(target=server.run, args=[[listener]], name="temporal-ui")
    thread.start()
    try:
        yield
    finally:
        server.should_exit = True
        thread.join()


class _Ui:
    def __init__(self, temporal: EmbeddedTemporal) -> None:
        self._temporal = temporal

    def app(self) -> Starlette:
        return Starlette(
            routes=[
                Route(f"/{ui_files.SETTINGS}", self._file),
                Route("/api/{call:path}", self._call_temporal, methods=METHODS),
                Route("/render", _render),
                Route("/{path:path}", self._file),
            ]
        )

    @cached_property
    def _client(self) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(headers={"Host": API_HOST}, trust_env=False, timeout=None)

    async def _call_temporal(self, request: Request) -> Response:
        # The UI decodes payloads itself.
        call = b"%s?noPayloadShorthand&%s" % (request.scope["raw_path"], request.scope["query_string"])
        url = httpx2.URL(scheme="http", host=LOOPBACK, port=self._temporal.http_port, raw_path=call)
        try:
            answer = await self._client.request(request.method, url, content=await request.body())
        except httpx2.TransportError:
            return JSONResponse({"message": "Temporal is not running."}, 503)
        return Response(answer.content, answer.status_code, media_type="application/json")

    async def _file(self, request: Request) -> Response:
        folder = await asyncio.to_thread(ui_files.folder, self._temporal.program)
        files = StaticFiles(directory=folder)
        try:
            return await files.get_response(files.get_path(request.scope), request.scope)
        except HTTPException:  # The page shows whatever its address names.
            return FileResponse(folder / ui_files.PAGE, headers={"Cache-Control": "no-cache"})


async def _render(request: Request) -> Response:
    """The UI shows summaries and details in frames with this address."""
    theme, ink = ("dark", "white") if request.query_params.get("theme") == "dark" else ("light", "black")
    html = MARKDOWN.render(request.query_params.get("content", ""))
    return HTMLResponse(MARKDOWN_PAGE.format(theme=theme, ink=ink, html=html), headers=MARKDOWN_POLICY)
