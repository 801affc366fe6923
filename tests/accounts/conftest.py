"""The app over real HTTP, on each database, with the tests' clock. It shares only the database with `board`."""

import threading
from contextlib import ExitStack, closing, contextmanager
from itertools import count
from types import SimpleNamespace

import httpx2
import pytest
import uvicorn
from argon2 import PasswordHasher, profiles

from claimboard.api.app import create_app
from claimboard.board.authentication import passwords
from claimboard.board.service import Board
from claimboard.runtime.diagnosis import Examiner
from tests.support.oauth import OAuthClient
from tests.support.ports import dead_address, free_port
from tests.support.sessions import signed_in_http
from tests.support.waiting import eventually

VISITORS = count(1)


@pytest.fixture(autouse=True)
def quick_hashing(monkeypatch):
    """The browser tests use the real cost."""
    monkeypatch.setattr(passwords, "_HASHER", PasswordHasher.from_parameters(profiles.CHEAPEST))


@pytest.fixture(scope="session")
def serving(board, clock):
    @contextmanager
    def serving(**settings):
        port = free_port()
        with closing(Board(board.settings.model_copy(update={"port": port} | settings), clock)) as own:
            app = create_app(own, dead_address(), Examiner(own).findings)
            server = uvicorn.Server(uvicorn.Config(app, port=port, log_config=None, ws="none"))
            thread = threading.Thread(target=server.run)
            thread.start()
            try:
                eventually(lambda: server.started)
                yield SimpleNamespace(board=own, settings=own.settings, url=f"http://127.0.0.1:{port}")
            finally:
                server.should_exit = True
                thread.join()

    return serving


@pytest.fixture(scope="package")
def app(serving):
    with serving() as running:
        yield running


@pytest.fixture(scope="package")
def proxied(serving):
    """A second process, as it were, which stands behind HTTPS."""
    with serving(public_url="https://board.example.com/") as running:
        yield running


@pytest.fixture
def new_visitor(app):
    """Each has its own cookies, and passes for another machine behind a proxy, so that it is throttled alone."""
    with ExitStack() as clients:

        def new_visitor(url=app.url):
            headers = {"X-Forwarded-For": f"2001:db8:{next(VISITORS):x}::1", "Accept": "text/html"}
            return clients.enter_context(
                httpx2.Client(base_url=url, headers=headers, timeout=30, verify=False)
            )

        yield new_visitor


@pytest.fixture
def stranger(new_visitor):
    return new_visitor()


@pytest.fixture
def owners_browser(app, person):
    with signed_in_http(app, person) as http:
        http.headers["Accept"] = "text/html"
        yield http


@pytest.fixture
def client(stranger):
    return OAuthClient(stranger)
