import gc
import multiprocessing
import os
import signal

import pytest

from claimboard.board.basics.settings import Settings
from claimboard.board.service import Board
from tests.support.postgres import Postgres
from tests.support.server import Server
from tests.support.templates import with_schema
from tests.support.workspace import Clock, Workspace

# A shell starts a background job with Ctrl-C ignored, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# A developer's own settings would lead the tests to a real database, Temporal or mail server.
for setting in [name for name in os.environ if name.startswith("CLAIMBOARD_")]:
    del os.environ[setting]


# Collecting garbage as often as Python does by default would take a tenth of the tests' own time.
gc.set_threshold(20_000)

# Tests share one fork server, whose children then need not each import these.
multiprocessing.set_forkserver_preload(
    [f"claimboard.{name}" for name in ("board.service", "board.storage.migrate", "cli.client")]
    + ["psycopg", "pytest", "sqlalchemy.dialects.postgresql"]
)

# The long tests start first, so that the short ones fill every core to the end.
LONGEST_FIRST = [
    *("faults", "test_state_machine.py", "operations", "workflows", "runtime"),
    *("landing", "trees", "cli", "web", "test_races.py"),
]


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """More than there are cores, since a test spends half of its time waiting for a process or a deadline."""
    return os.cpu_count() * 2


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    def rank(path):
        return next(
            (at for at, name in enumerate(LONGEST_FIRST) if name in path.parts[-2:]), len(LONGEST_FIRST)
        )

    items.sort(key=lambda item: (rank(item.path), item.path))


def pytest_collection_finish():
    gc.freeze()  # The modules and the tests live to the end.


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as running:
        yield running


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_database_url(request):
    """Runs a test on each database. Each call gives a new one; None stands for SQLite in the data directory."""
    return request.getfixturevalue("postgres").new_database if request.param == "postgresql" else no_url


def no_url(migrated=False):
    return None


@pytest.fixture(scope="session")
def clock():
    return Clock()


@pytest.fixture(scope="session")
def boards():
    """By kind of database. Pytest would otherwise make and migrate a new one each time that the kind changes."""
    opened = {}
    yield opened
    for board in opened.values():
        board.close()


@pytest.fixture(scope="session")
def board(boards, new_database_url, clock, tmp_path_factory):
    """The rules with their default durations, in this process, on each database."""
    if new_database_url not in boards:
        folder, url = tmp_path_factory.mktemp("data"), new_database_url(migrated=True)
        settings = Settings(data_dir=folder, database_url=url, rate_per_minute=0)
        boards[new_database_url] = Board(with_schema(settings), clock)
    return boards[new_database_url]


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
    with Server(tmp_path_factory.mktemp("server"), first_start=True, fetch_allow="127.0.0.1") as running:
        yield running


@pytest.fixture
def live(server):
    """A fresh workspace on the real server."""
    return server.workspace()
