"""A backup is one SQLite file, whichever database it is of, and either database can be restored from it."""

import os
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Connection, inspect
from sqlalchemy.exc import DBAPIError

from claimboard.board.basics.refusals import CannotStart
from claimboard.board.basics.settings import Settings
from claimboard.board.core import outbox
from claimboard.board.loop import approvals
from claimboard.board.runners import turn_leases
from claimboard.board.service import Board
from claimboard.board.storage.copying import replace_rows, snapshot
from claimboard.board.storage.database import Database
from claimboard.board.storage.migrate import copy_sqlite, exclusive, migrate
from claimboard.board.storage.transaction import Tx
from claimboard.board.storage.wakeups import CHANNEL
from claimboard.board.timers.timelines import TIMELINES
from claimboard.runtime.data_lock import lock_data_dir

VERSION = "SELECT version_num FROM alembic_version"


def back_up(database: Database, file: Path) -> None:
    """The file appears only once it is whole and on disk. The database is never migrated or changed."""
    if file.exists():
        raise CannotStart(f"{file} exists, and a backup overwrites nothing. Pass the name of a new file.")
    with _explained(f"Cannot back up to {file}"), tempfile.TemporaryDirectory(dir=file.parent) as scratch:
        draft = Path(scratch) / "backup.db"
        with snapshot(database) as source:
            if not _has_board(source):
                raise CannotStart(
                    f"There is no board in {database.engine.url.set(query={})}. "
                    "Check --data-dir and CLAIMBOARD_DATABASE_URL."
                )
            if database.file:
                copy_sqlite(database.file, draft)
            else:
                _copy_from_postgresql(source, draft)
        with closing(sqlite3.connect(draft)) as copy:
            copy.execute("PRAGMA journal_mode=DELETE")  # One file, which can be read from a read-only disk.
        draft.rename(file)
        folder = os.open(file.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)


def restore(board: Board, file: Path, *, replace: bool) -> Path | None:
    """All or nothing. Returns where the board that was replaced has been saved."""
    settings, database = board.settings, board.database
    with _explained(f"Cannot restore {file}"), ExitStack() as held:
        if database.file:
            held.callback(lock_data_dir(settings).release)
        scratch = held.enter_context(tempfile.TemporaryDirectory(dir=settings.private_data_dir()))
        backup = held.enter_context(_upgraded_copy(file, Path(scratch) / "backup.db"))
        migrate(database)
        with snapshot(database) as present:
            _require_stopped(present)
            occupied = _has_board(present)
        if occupied and not replace:
            raise CannotStart("This database already holds a board. To replace it, pass --replace.")
        saved = _save_before_restoring(board) if occupied else None
        with board.transaction(None, write=False) as tx:
            replaced, commands_may_work_for = _open_workflows(tx), turn_leases.longest_safe_seconds(tx)
        with backup.transaction(None) as tx:
            _prepare(tx, replaced)
        with snapshot(backup.database) as source, exclusive(database) as target:
            replace_rows(source, target)
        # The backup does not know the latest turns, and would hand their work out while their commands still run.
        time.sleep(commands_may_work_for)
    return saved


def _open_workflows(tx: Tx) -> dict[outbox.Addressee, str]:
    """With the workspace of each."""
    return {
        outbox.Addressee(kind, subject.id): subject.workspace_id
        for kind, timeline in TIMELINES.items()
        for subject in tx.all(timeline.open_subjects)
    }


def _prepare(tx: Tx, replaced: dict[outbox.Addressee, str]) -> None:
    """Allows for what has happened since the backup, in Temporal and in the world."""
    approvals.mark_all_begun(tx)
    any_workspace = tx.value("SELECT min(id) FROM workspaces")  # A replaced one may not be in the backup.
    for (kind, id), workspace_id in (dict.fromkeys(replaced, any_workspace) | _open_workflows(tx)).items():
        tx.enter(workspace_id, tx.now)
        outbox.tell(tx, kind, id, "restore")


def _save_before_restoring(board: Board) -> Path:
    file = board.settings.data_dir / f"before-restore-{datetime.now(UTC):%Y%m%d-%H%M%S-%f}.db"
    back_up(board.database, file)
    return file


@contextmanager
def _upgraded_copy(file: Path, copy: Path) -> Iterator[Board]:
    """The backup at this release's schema."""
    copy_sqlite(file, copy)
    with closing(Board(_settings_for(copy))) as board:
        with snapshot(board.database) as source:
            if not _has_board(source):
                raise CannotStart(f"{file} is not a backup of a board.")
            if (damage := source.exec_driver_sql("PRAGMA quick_check(1)").scalar()) != "ok":
                raise CannotStart(f"{file} is damaged: {damage}")
        migrate(board.database)
        yield board


def _copy_from_postgresql(source: Connection, file: Path) -> None:
    with closing(Database(_settings_for(file))) as copy:
        migrate(copy)
        with exclusive(copy) as target:
            if source.exec_driver_sql(VERSION).scalar() != target.exec_driver_sql(VERSION).scalar():
                raise CannotStart(
                    "The database is another release's. Back it up with that release, or pg_dump."
                )
            replace_rows(source, target)


def _settings_for(file: Path) -> Settings:
    return Settings(database_url=f"sqlite:///{file}")


def _has_board(connection: Connection) -> bool:
    """A server that was only started has no members yet."""
    return inspect(connection).has_table("members") and bool(
        connection.exec_driver_sql("SELECT 1 FROM members LIMIT 1").scalar()
    )


def _require_stopped(connection: Connection) -> None:
    serving = (
        f"SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND query = 'LISTEN {CHANNEL}'"
    )
    if connection.dialect.name == "postgresql" and connection.exec_driver_sql(serving).scalar():
        raise CannotStart("Claimboard is running on this database. Stop every API process and worker first.")


@contextmanager
def _explained(failure: str) -> Iterator[None]:
    try:
        yield
    except DBAPIError as error:
        raise CannotStart(f"{failure}: {error.orig}") from error
    except (OSError, sqlite3.Error) as error:
        raise CannotStart(f"{failure}: {getattr(error, 'strerror', error)}.") from error
