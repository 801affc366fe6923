"""Lets a call that waits find out that its caller has gone, whichever door it came through."""

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from claimboard.board.calls import waiting


class Hangups:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        waiting.hung_up.set(lambda: Request(scope, receive).is_disconnected())
        await self._app(scope, receive, send)
