import os
import signal
from contextlib import closing

import pytest

from claimboard.board.basics.settings import Settings
from claimboard.board.service import Board
from claimboard.board.storage.migrate import migrate
from tests.support.postgres import Postgres
from tests.support.server import Server
from tests.support.workspace import Clock, Workspace

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# A developer's own settings would lead the tests to a real database, Temporal or mail server.
for setting in [name for name in os.environ if name.startswith("CLAIMBOARD_")]:
    del os.environ[setting]


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_database_url(request):
    """Runs a test on each database. Each call gives an empty one; None stands for SQLite in the data directory."""
    return request.getfixturevalue("postgres").new_database if request.param == "postgresql" else lambda: None


@pytest.fixture(scope="session")
def clock():
    return Clock()


@pytest.fixture(scope="session")
def board(new_database_url, clock, tmp_path_factory):
    """The rules with their default durations, in this process, on each database."""
    settings = Settings(
        data_dir=tmp_path_factory.mktemp("data"), database_url=new_database_url(), rate_per_minute=0
    )
    with closing(Board(settings, clock)) as board:
        migrate(board.database)
        yield board


@pytest.fixture
def workspace(board):
    return Workspace(board)


@pytest.fixture
def person(workspace):
    return workspace.person


@pytest.fixture
def agent(workspace):
    return workspace.agent


@pytest.fixture
def rival(workspace):
    return workspace.rival


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """A real server with default durations, on SQLite. It may fetch from loopback, where the tests' mocks are."""
    with Server(tmp_path_factory.mktemp("server"), fetch_allow="127.0.0.1") as running:
        yield running


@pytest.fixture
def live(server):
    """A fresh workspace on the real server."""
    return server.workspace()
