"""Who is behind a browser's request, and the proof that a form came from one of our own pages."""

import hmac
from typing import Annotated
from urllib.parse import urlencode

from fastapi import Depends, HTTPException, Request, Response

from claimboard.api.calls import board_of
from claimboard.board.authentication import sessions
from claimboard.board.basics.refusals import forbidden
from claimboard.board.basics.settings import Settings
from claimboard.board.storage.ids import digest
from claimboard.board.storage.transaction import Caller

CSRF_HEADER = "X-CSRF-Token"
# A browser sends a host's cookies to all of its ports. Set for these paths alone, the session does not reach
# the callback of a client that signs in, or the front page of a development server.
SESSION_PATHS = (
    *("/inbox", "/board", "/tasks", "/agents", "/threads", "/trees", "/settings", "/connect"),
    *("/live", "/push", "/signin", "/signout", "/oauth/authorize"),
)


def is_https(settings: Settings) -> bool:
    return settings.base_url.startswith("https:")


def cookie_name(settings: Settings) -> str:
    """The prefix stops a sibling domain from planting one. The port keeps two servers on one machine apart."""
    return "__Host-claimboard" if is_https(settings) else f"claimboard_{settings.port}"


def csrf_token(session: str) -> str:
    return digest(f"csrf {session}")


def with_session(request: Request, response: Response, session: str) -> Response:
    """An empty session removes the cookie. Lax, so that a link in a notification opens signed in."""
    settings = board_of(request).settings
    for path in ("/",) if is_https(settings) else SESSION_PATHS:  # `__Host-` allows no other path.
        response.set_cookie(
            cookie_name(settings),
            session,
            max_age=sessions.LIFETIME_SECONDS if session else 0,
            path=path,
            secure=is_https(settings),
            httponly=True,
            samesite="lax",
        )
    return response


async def visitor(request: Request) -> Caller | None:
    """The person whose session the cookie holds, if it is still good."""
    board = board_of(request)
    session = request.cookies.get(cookie_name(board.settings))
    person = await board.authenticate(session, (sessions.KIND,)) if session else None
    if session and person:
        request.state.csrf = csrf_token(session)
    return person


async def signed_in(request: Request) -> Caller:
    """Sends a stranger to sign in, and refuses a post that lacks the session's CSRF token."""
    person = await visitor(request)
    only_reads = request.method in ("GET", "HEAD")
    if person is None:
        here = f"{request.url.path}?{request.url.query}".removesuffix("?")
        query = f"?{urlencode({'next': here})}" if only_reads else ""
        raise HTTPException(303, headers={"Location": f"/signin{query}"})
    if not only_reads:
        sent = request.headers.get(CSRF_HEADER) or (await request.form()).get("csrf")
        if not hmac.compare_digest(ascii(sent), ascii(request.state.csrf)):
            raise forbidden("This page is from an earlier sign-in.", "Reload it and try again.")
    return person


Person = Annotated[Caller, Depends(signed_in)]
