"""Signs a person in without the sign-in page."""

import httpx2

from claimboard.api.web.session import CSRF_HEADER, cookie_name, csrf_token
from claimboard.board.authentication import sessions


def new_session(server, person):
    with server.board.transaction(person.caller.workspace_id) as tx:
        return sessions.start(tx, person.id)


def sign_in(page, server, person):
    """Gives a Playwright page the person's cookie."""
    cookie = {"name": cookie_name(server.settings), "value": new_session(server, person), "url": server.url}
    page.context.add_cookies([cookie])
    return page


def signed_in_http(server, person):
    """An HTTP client with the person's cookie, whose posts pass the CSRF check. Use it in a `with`."""
    session = new_session(server, person)
    return httpx2.Client(
        base_url=server.url,
        cookies={cookie_name(server.settings): session},
        headers={CSRF_HEADER: csrf_token(session)},
        timeout=30,
        verify=False,  # There is no TLS, and loading the certificates is slow.
    )
