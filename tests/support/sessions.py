"""Signs a person in without the sign-in page."""

import re

import httpx2

from claimboard.api.web.session import KEY_HEADER, cookie_name
from claimboard.board.authentication import sessions


def new_session(server, person):
    with server.board.transaction(person.caller.workspace_id) as tx:
        return sessions.start(tx, person.id)


def sign_in(page, server, person):
    """Gives a Playwright page the person's cookie and key, from another tab."""
    key = new_session(server, person)
    with page.context.new_page() as tab:
        tab.goto(f"{server.url}/signin")
        tab.evaluate("key => keepSessionKey(key)", key)
    cookie = {"name": cookie_name(server.settings), "value": sessions.cookie_for(key), "url": server.url}
    page.context.add_cookies([cookie])
    return page


def handed_key(answer):
    """The key in the page that starts a session."""
    return re.search(r'data-session-key="(\w+)"', answer.text)[1]


def signed_in_http(server, person):
    """An HTTP client with the person's cookie and key. Use it in a `with`."""
    key = new_session(server, person)
    return httpx2.Client(
        base_url=server.url,
        cookies={cookie_name(server.settings): sessions.cookie_for(key)},
        headers={KEY_HEADER: key},
        timeout=30,
        verify=False,  # There is no TLS, and loading the certificates is slow.
    )
