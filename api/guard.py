"""What every request passes first: the checks on its Host, its Origin and its size."""

import ipaddress
import json
import re
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from claimboard.api.calls import refused
from claimboard.board.basics.json_values import MOST_VALUES, ValueCount
from claimboard.board.basics.refusals import Refusal, forbidden
from claimboard.board.basics.settings import Settings
from claimboard.board.core import attachments

MAX_BODY_BYTES = 4 * 2**20
# Paths that take a file, which is not parsed on the event loop.
LARGER_BODIES = {
    "/api/v1/import": 100 * 2**20,
    **dict.fromkeys((attachments.ROUTE, "/tasks/attachments"), attachments.LARGEST_BYTES),
}
# Nothing but a name and a port, since OAuth's addresses are built from it.
PLAIN_HOST = re.compile(r"([a-z0-9._-]+|\[[0-9a-f:.]+\])(:[0-9]{1,5})?")


class Guard:
    """A page on another site can point its own name at this machine, so only our own names are served."""

    def __init__(self, app: ASGIApp, settings: Settings, setting: str = "CLAIMBOARD_PUBLIC_URL") -> None:
        self._app = app
        self._setting = setting
        self._own_names = frozenset(
            {"localhost", settings.host.lower(), urlsplit(settings.base_url).hostname}
        )
        self._public_origin = settings.base_url.lower()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        headers = dict(scope["headers"])
        limit = LARGER_BODIES.get(scope["path"], MAX_BODY_BYTES)
        try:
            self._check_names(headers.get(b"host", b"").decode("latin-1").lower(), headers.get(b"origin"))
            if int(headers.get(b"content-length", 0)) > limit:
                raise _too_large(limit)
        except Refusal as refusal:
            return await refused(refusal)(scope, receive, send)
        return await self._app(scope, _limited(receive, limit, is_file=scope["path"] in LARGER_BODIES), send)

    def _check_names(self, host: str, origin: bytes | None) -> None:
        if not _is_own(host, self._own_names):
            raise forbidden(
                "This server does not answer to that host name.",
                f"Set {self._setting} to the address at which you reach it.",
            )
        if origin and origin.decode("latin-1").lower() not in (
            self._public_origin,
            f"http://{host}",
            f"https://{host}",
        ):
            raise forbidden(
                "Requests from another site's pages are not served.", "Call from a program instead."
            )


@lru_cache(maxsize=64)
def _is_own(host: str, own_names: frozenset[str | None]) -> bool:
    """An IP address is always ours: only a name can be pointed somewhere else."""
    if not PLAIN_HOST.fullmatch(host):
        return False
    try:
        name = urlsplit(f"//{host}").hostname
        return name in own_names or bool(ipaddress.ip_address(name or ""))
    except ValueError:
        return False


def _too_large(limit: int) -> Refusal:
    return Refusal("too_large", f"The request is over {limit // 2**20} MiB.", "Send less in one call.")


def _limited(receive: Receive, limit: int, *, is_file: bool) -> Receive:
    """A body may be sent in chunks, with no length stated. Nothing parses one before it has been looked at here."""
    received = 0
    chunks: list[bytes] = []

    async def counting() -> Message:
        nonlocal received
        message = await receive()
        received += len(chunk := message.get("body", b""))
        if received > limit:
            raise _too_large(limit)
        if not is_file:
            chunks.append(chunk)
            if not message.get("more_body"):
                _count_values(b"".join(chunks))
                chunks.clear()
        return message

    return counting


def _count_values(body: bytes) -> None:
    if len(body) > MOST_VALUES:
        text = body.decode(json.detect_encoding(body), "replace").lstrip()
        if text.startswith(("{", "[")):
            ValueCount().add(text)
