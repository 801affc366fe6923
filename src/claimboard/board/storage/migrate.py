"""Brings the database up to this release's schema."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.runtime.migration import MigrationContext
from alembic.script import ScriptDirectory
from filelock import FileLock
from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from claimboard.board.basics.refusals import CannotStart
from claimboard.board.storage.database import SQLITE_DURABILITY, Database

MIGRATIONS = Path(__file__).parent / "migrations"
MIGRATION_LOCK = 0x636C6D00


def migrate(
    database: Database, migrations: Path = MIGRATIONS, *, is_served: Callable[[], bool] = lambda: False
) -> None:
    """Applies what is missing in one transaction, after a backup of a SQLite file. Safe to call at once.

    `is_served` says whether a server is running on it, under which there must be no upgrade.
    """
    config = Config()
    config.set_main_option("script_location", str(migrations).replace("%", "%%"))
    scripts = ScriptDirectory.from_config(config)
    try:
        with exclusive(database) as connection:
            current = MigrationContext.configure(connection).get_current_revision()
            if current == scripts.get_current_head():
                return
            if current and current not in {script.revision for script in scripts.walk_revisions()}:
                raise CannotStart(
                    f"The database was written by a newer release of Claimboard (schema {current}). "
                    "Upgrade Claimboard, or restore a backup from before the upgrade."
                )
            if current and is_served():
                raise CannotStart(
                    "The server that is running has the schema of an earlier release. Restart it on this one first."
                )
            if current and database.file:
                copy_sqlite(database.file, Path(f"{database.file}.schema-{current}.bak"))
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except DBAPIError as error:
        where = database.engine.url.set(query={})  # Its text hides the password.
        raise CannotStart(f"Cannot use the database at {where}: {error.orig}") from error


def copy_sqlite(source: Path, target: Path) -> None:
    """A consistent copy, even while the source is being written."""
    target.touch(mode=0o600)
    with closing(sqlite3.connect(source)) as original, closing(sqlite3.connect(target)) as copy:
        copy.executescript(SQLITE_DURABILITY)
        original.backup(copy)


@contextmanager
def exclusive(database: Database) -> Iterator[Connection]:
    """One transaction that may take as long as it needs, while no other process migrates."""
    with database.engine.connect() as connection:
        connection.detach()  # Its settings and its lock end with it, and never return to the pool.
        if database.file:
            with FileLock(f"{database.file}-migrating", mode=0o600):
                connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                # SQLite alters a table by copying it, which foreign keys would forbid.
                connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
                connection.exec_driver_sql("COMMIT")
        else:
            connection.exec_driver_sql("SET lock_timeout = 0; SET idle_in_transaction_session_timeout = 0")
            connection.exec_driver_sql(f"SELECT pg_advisory_lock({MIGRATION_LOCK})")
            connection.exec_driver_sql("BEGIN")
            yield connection
            connection.exec_driver_sql("COMMIT")
