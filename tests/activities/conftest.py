"""These tests can reach their own mocks and nothing else, even if the guard that they test is broken."""

import asyncio
import socket
import ssl

import pytest
import trustme

from claimboard.activities.delivering import Courier
from claimboard.activities.fetching import Fetcher
from claimboard.workflows.messages import Subject
from tests.support.receiver import Receiver


@pytest.fixture(autouse=True)
def mock_ports(monkeypatch):
    """The loopback ports that a test may connect to. Any other connection or look-up fails it before it is made."""
    ports, strays = set(), []
    connect, look_up = socket.socket.connect, socket.getaddrinfo

    def fenced_connect(self, address):
        if address[0] != "127.0.0.1" or address[1] not in ports:
            strays.append(address)
            raise ConnectionRefusedError
        return connect(self, address)

    def fenced_look_up(host, *arguments, **options):
        if host != "127.0.0.1":
            strays.append(host)
            raise socket.gaierror
        return look_up(host, *arguments, **options)

    monkeypatch.setattr(socket.socket, "connect", fenced_connect)
    monkeypatch.setattr(socket, "getaddrinfo", fenced_look_up)
    yield ports
    assert not strays


@pytest.fixture
def site(mock_ports):
    with Receiver() as receiver:
        mock_ports.add(receiver.port)
        yield receiver


@pytest.fixture
def dead_port(mock_ports):
    """A port that is ours, and refuses connections."""
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        mock_ports.add(unheard.getsockname()[1])
        yield unheard.getsockname()[1]


@pytest.fixture(scope="session")
def authority():
    return trustme.CA()


@pytest.fixture
def certified(authority):
    """Gives the TLS context of a server with a certificate for one name."""

    def context(name):
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert(name).configure_cert(tls)
        return tls

    return context


@pytest.fixture
def looked_up():
    return []


@pytest.fixture
def fetcher(authority, looked_up):
    """Makes a Fetcher for which every name but missing.test is at 127.0.0.1."""

    async def resolve(name):
        looked_up.append(name)
        if name == "missing.test":
            raise socket.gaierror
        return ["127.0.0.1"]

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(tls)
    return lambda allow="127.0.0.1": Fetcher(allow, resolve, tls)


@pytest.fixture
def configure(board, monkeypatch):
    """Changes the shared board's settings for one test."""
    return lambda **settings: monkeypatch.setattr(
        board, "settings", board.settings.model_copy(update=settings)
    )


@pytest.fixture
def deliver(workspace, configure, fetcher):
    """Does what a receiver's workflow would do now, and gives the state that it would then have."""
    configure(fetch_allow="127.0.0.1")

    async def run(receiver_id):
        courier = Courier(workspace.board, fetcher(workspace.board.settings.fetch_allow))
        while (state := await courier.deliver(Subject(workspace_id=workspace.id, id=receiver_id))).sending:
            pass
        return state

    return lambda receiver_id: asyncio.run(run(receiver_id))
