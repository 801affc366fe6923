"""The headers that tell a browser what a page may do. Calls under /api/ do without them."""

from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from claimboard.api.web.session import is_https
from claimboard.board.basics.settings import Settings

OWN_SOURCES = ("script", "style", "img", "connect", "manifest", "worker")
# For a page whose form is answered by a redirect to another site, which `form-action` would block.
POLICY_FOR_LEAVING = "; ".join(
    [
        "default-src 'none'",
        *(f"{kind}-src 'self'" for kind in OWN_SOURCES),
        "base-uri 'none'",
        "frame-ancestors 'none'",
    ]
)


class PageHeaders:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._headers = {
            "Content-Security-Policy": f"{POLICY_FOR_LEAVING}; form-action 'self'",
            "Referrer-Policy": "same-origin",  # Any stricter, and forms are sent with `Origin: null`.
            "X-Content-Type-Options": "nosniff",
            "X-Frame-Options": "DENY",
        }
        if is_https(settings):
            self._headers["Strict-Transport-Security"] = "max-age=31536000"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"].startswith("/api/"):
            return await self._app(scope, receive, send)

        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in self._headers.items():
                    headers.setdefault(name, value)
            await send(message)

        return await self._app(scope, receive, with_headers)
