import shutil
import sqlite3
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from multiprocessing import get_context

import pytest
from alembic.autogenerate import compare_metadata
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory

from claimboard.board.basics.refusals import CannotStart
from claimboard.board.basics.settings import Settings
from claimboard.board.service import Board
from claimboard.board.storage.migrate import MIGRATIONS, migrate
from claimboard.board.storage.tables import is_declared, metadata
from tests.support.workspace import Workspace

HEAD = ScriptDirectory(str(MIGRATIONS)).get_current_head()


@pytest.fixture
def fresh(new_database_url, tmp_path):
    with closing(Board(Settings(data_dir=tmp_path / "data", database_url=new_database_url()))) as board:
        migrate(board.database)
        yield board


def next_release(folder, *statements):
    """Today's migrations and one more."""
    shutil.copytree(MIGRATIONS, folder / "next")
    body = "".join(f"    op.execute({statement!r})\n" for statement in statements)
    source = f"from alembic import op\nrevision, down_revision = 'next', {HEAD!r}\ndef upgrade():\n{body}"
    (folder / "next/versions/next.py").write_text(source)
    return folder / "next"


def test_the_migrations_add_up_to_the_declared_tables(board):
    with board.database.engine.connect() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_declared})
        assert compare_metadata(context, metadata) == []


def test_an_upgrade_keeps_the_data_and_the_older_release_then_refuses_it(fresh, tmp_path):
    person = Workspace(fresh).person
    key = person.add("Kept")
    migrate(fresh.database, next_release(tmp_path, "ALTER TABLE tasks ADD COLUMN colour TEXT"))
    assert person.get_task(id=key)["task"]["title"] == "Kept"
    with pytest.raises(CannotStart, match="newer release"):
        migrate(fresh.database)
    if fresh.database.file:
        [backup] = fresh.settings.data_dir.glob("*.bak")
        assert backup.stat().st_mode & 0o777 == 0o600
        with closing(sqlite3.connect(backup)) as before:
            saved = before.execute("SELECT title, version_num FROM tasks, alembic_version").fetchall()
        assert saved == [("Kept", HEAD)]


def test_a_migration_that_fails_changes_nothing(fresh, tmp_path):
    person = Workspace(fresh).person
    key = person.add("Kept")
    with pytest.raises(CannotStart, match="nowhere"):
        migrate(fresh.database, next_release(tmp_path, "DROP TABLE task_counts", "DELETE FROM nowhere"))
    migrate(fresh.database)
    assert [card["key"] for card in person.get_board_state()["cards"]["todo"]] == [key]


def test_copying_a_table_keeps_its_indexes_in_one_order(tmp_path):
    def indexes(folder):
        with closing(Board(Settings(data_dir=folder, database_url=None))) as board:
            migrate(board.database)
            with board.transaction(None, write=False) as tx:
                return tx.column(
                    "SELECT name FROM sqlite_master WHERE tbl_name IN ('tasks', 'runs') ORDER BY rowid"
                )

    assert indexes(tmp_path / "one") == indexes(tmp_path / "other")


def migrate_and_join(settings):
    with closing(Board(settings)) as board:
        migrate(board.database)
        return Workspace(board, name="shared").id


def test_several_processes_may_start_at_once(new_database_url, tmp_path):
    settings = Settings(data_dir=tmp_path, database_url=new_database_url())
    with ProcessPoolExecutor(3, get_context("forkserver")) as processes:
        assert len(set(processes.map(migrate_and_join, [settings] * 3))) == 1
