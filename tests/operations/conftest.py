import tempfile
from contextlib import ExitStack, closing

import pytest
from prometheus_client.parser import text_string_to_metric_families

from claimboard.board.basics.settings import Settings
from claimboard.board.service import Board
from claimboard.board.storage.migrate import migrate
from tests.operations.everything import SETTINGS
from tests.support.templates import with_schema


@pytest.fixture
def scrape():
    """`scrape(server)["name", "label's value", ...]` is that sample's value. Labels go in order of name."""

    def read(server):
        return {
            (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
            for family in text_string_to_metric_families(server.http.get("/metrics").text)
            for sample in family.samples
        }

    return read


@pytest.fixture
def open_board(tmp_path):
    """`open_board(url)` gives a board that no other test shares; None is SQLite, in a new data directory."""
    with ExitStack() as boards:

        def open(url=None, clock=None):
            settings = Settings(data_dir=tempfile.mkdtemp(dir=tmp_path), database_url=url, **SETTINGS)
            board = boards.enter_context(closing(Board(with_schema(settings), clock)))
            migrate(board.database)
            return board

        yield open
