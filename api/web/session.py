"""Who is behind a browser's request, and the proof that a form came from one of our own pages."""

import hmac
import re
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, Request, Response
from fastapi.responses import RedirectResponse

from claimboard.api.calls import board_of
from claimboard.board.authentication import sessions
from claimboard.board.basics.refusals import forbidden
from claimboard.board.basics.settings import Settings
from claimboard.board.storage.transaction import Caller

KEY_HEADER = "X-Session-Key"
# A browser sends a host's cookies to all of its ports. Set for these paths alone, the cookie does not reach
# the callback of a client that signs in, or the front page of a development server.
SESSION_PATHS = (
    *("/inbox", "/board", "/tasks", "/agents", "/threads", "/trees", "/settings", "/connect"),
    *("/activity", "/projects", "/runs"),
    *("/live", "/push", "/signin", "/signout", "/oauth/authorize"),
)


class SignInNeeded(Exception):
    def __init__(self, *, drop_cookie: bool = False) -> None:
        self.drop_cookie = drop_cookie


def is_https(settings: Settings) -> bool:
    return settings.base_url.startswith("https:")


def cookie_name(settings: Settings) -> str:
    """The prefix stops a sibling domain from planting one. The port keeps two servers on one machine apart."""
    return "__Host-claimboard" if is_https(settings) else f"claimboard_{settings.port}"


def with_cookie(request: Request, response: Response, cookie: str) -> Response:
    """An empty one removes it. Lax, so that a link in a notification opens signed in."""
    settings = board_of(request).settings
    for path in ("/",) if is_https(settings) else SESSION_PATHS:  # `__Host-` allows no other path.
        response.set_cookie(
            cookie_name(settings),
            cookie,
            max_age=sessions.LIFETIME_SECONDS if cookie else 0,
            path=path,
            secure=is_https(settings),
            httponly=True,
            samesite="lax",
        )
    return response


async def visitor(request: Request) -> Caller | None:
    """The person whose session the cookie names, if it is still good. That is enough to read, but not to act."""
    cookie = _cookie(request)
    return await board_of(request).authenticate(cookie, (sessions.KIND,)) if cookie else None


async def signed_in(request: Request) -> Caller:
    """Sends a stranger to sign in, and admits a post only with the session's key."""
    person = await visitor(request)
    if person is None:
        raise SignInNeeded
    if _only_reads(request):
        return person
    key = request.headers.get(KEY_HEADER) or (await request.form()).get("session_key")
    if not isinstance(key, str):
        raise forbidden("This page's script has not run.", "Reload it, with JavaScript on, and try again.")
    if not hmac.compare_digest(sessions.cookie_for(key), _cookie(request)):
        # A browser may clear its storage and keep its cookies. With the cookie, it would not be asked to sign in.
        raise SignInNeeded(drop_cookie=True)
    return person


async def send_to_sign_in(request: Request, needed: SignInNeeded) -> Response:
    """Signing in then leads back to the page that was asked for, or to the one whose form was posted."""
    # A post with a query goes to its own page, such as consent's. Browsers cut a long Referer, or leave it out.
    is_page = _only_reads(request) or request.url.query
    page = str(request.url) if is_page else request.headers.get("referer", "")
    back = re.sub(r"^https?://[^/]*", "", page)
    response = RedirectResponse(f"/signin?{urlencode({'next': back})}", 303)
    return with_cookie(request, response, "") if needed.drop_cookie else response


def _cookie(request: Request) -> str:
    return request.cookies.get(cookie_name(board_of(request).settings), "")


def _only_reads(request: Request) -> bool:
    return request.method in ("GET", "HEAD")


Person = Annotated[Caller, Depends(signed_in)]
