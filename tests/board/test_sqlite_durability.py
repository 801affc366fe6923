import sqlite3
from contextlib import closing

import pytest
from sqlalchemy import event

from claimboard.board.basics.settings import Settings
from claimboard.board.service import Board
from claimboard.board.storage.database import WAL_BYTES
from claimboard.board.storage.migrate import migrate


@pytest.fixture
def board(tmp_path):
    with closing(Board(Settings(data_dir=tmp_path, rate_per_minute=0))) as board:
        migrate(board.database)
        yield board


def test_a_commit_is_flushed_through_the_disks_cache_and_starts_no_checkpoint(workspace):
    names = "synchronous", "fullfsync", "wal_autocheckpoint"
    assert workspace.apply(lambda tx: [tx.value(f"PRAGMA {name}") for name in names]) == [2, 1, 0]


def test_the_wal_stays_small_and_nobody_can_write_during_a_checkpoint(board, person):
    file, rivals = board.database.file, []

    def write_if_checkpoint(statement):
        if "wal_checkpoint" in statement:
            with closing(sqlite3.connect(file, timeout=0)) as rival:
                try:
                    rival.execute("BEGIN IMMEDIATE")
                    rivals.append("wrote")
                except sqlite3.OperationalError as error:
                    rivals.append(error.sqlite_errorname)

    event.listen(
        board.database.engine, "checkout", lambda own, *_: own.set_trace_callback(write_if_checkpoint)
    )
    for _ in range(100):
        person.add(description="Long. " * 15_000)
        assert file.with_name(f"{file.name}-wal").stat().st_size < 1.5 * WAL_BYTES
    assert set(rivals) == {"SQLITE_BUSY"}
    assert 2 <= len(rivals) < 20
