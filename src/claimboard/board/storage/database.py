"""Opens the database, and begins and ends its transactions."""

import sqlite3
import sys
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

import structlog
from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from claimboard.board.basics.refusals import CannotStart, Refusal
from claimboard.board.basics.settings import Settings
from claimboard.board.storage.sql import Dialect, Sql

FILE_NAME = "claimboard.db"
CONNECTIONS = 10
WAIT_SECONDS = 15
CONNECT_SECONDS = 5
RETRY_SECONDS = 2
# Set once a connection is open, since PgBouncer refuses one that brings them along.
POSTGRESQL_SETTINGS = (
    # A process that is paused in mid-transaction must not keep its workspace locked.
    f"SET idle_in_transaction_session_timeout = '10s'; SET lock_timeout = '{WAIT_SECONDS}s'; "
    # Every query has an index. A plan that was cached while a table was small would go on scanning as it grew.
    "SET enable_seqscan = off; SET jit = off"
)
# On macOS a plain fsync leaves what was written in the disk's cache.
SQLITE_DURABILITY = "PRAGMA synchronous=FULL; PRAGMA fullfsync=ON"
WAL_BYTES = 4 * 2**20
HOUSEKEEPING_LOCK = 0x636C6D01
SQLITE_OUTAGES = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_READONLY,
}
POSTGRESQL_CLOCK = "SELECT CAST(extract(epoch FROM clock_timestamp()) AS float)"

log = structlog.get_logger()


class Database:
    def __init__(self, settings: Settings) -> None:
        url = _url(settings)
        self.dialect: Dialect = "sqlite" if url.get_backend_name() == "sqlite" else "postgresql"
        self.file = Path(url.database or "") if self.dialect == "sqlite" else None
        self.engine = _sqlite_engine(url, self.file) if self.file else _postgresql_engine(url)
        self._wal = Path(f"{self.file}-wal")
        self._silent_until = 0.0

    @contextmanager
    def cursor(self) -> Iterator[Any]:
        """A pooled connection's cursor, outside any transaction. An outage becomes a retryable refusal."""
        if time.monotonic() < self._silent_until:
            raise _unavailable()
        try:
            connection = self.engine.raw_connection()
            cursor = connection.cursor()
            try:
                yield cursor
            except Refusal:
                self._roll_back(connection)
                raise
            except BaseException:
                connection.invalidate()  # Closing it ends its transaction, whatever state that is in.
                raise
            finally:
                connection.close()
        except Exception as error:
            cause = error.orig if isinstance(error, DBAPIError) else error
            if not _is_outage(cause):
                raise
            if _is_silence(cause):  # The calls that queued up meanwhile need not each wait it out in turn.
                self._silent_until = time.monotonic() + RETRY_SECONDS
            # Later lines can quote the statement or its values.
            log.warning("database unavailable", reason=str(cause).partition("\n")[0])
            raise _unavailable() from error

    def begin(self, sql: Sql, workspace_id: str | None, *, write: bool) -> float:
        """Starts a transaction and returns the time, which is read once the lock is held.

        A workspace has one writer at a time on either database. So every rule can read, decide and write
        without a race, and there is no order of locks to get wrong. Readers see one snapshot and never wait.
        """
        if self.dialect == "sqlite":
            if write and self.wal_is_full():
                self._checkpoint(sql)
            sql.run("BEGIN IMMEDIATE" if write else "BEGIN")
            return time.time()
        if not write:
            sql.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
            return float(sql.value(POSTGRESQL_CLOCK))
        sql.run("BEGIN")
        if workspace_id is None:
            sql.run("SELECT pg_advisory_xact_lock(:key)", key=HOUSEKEEPING_LOCK)
        else:
            sql.run("SELECT 1 FROM workspaces WHERE id = :id FOR NO KEY UPDATE", id=workspace_id)
        return float(sql.value(POSTGRESQL_CLOCK))

    def wal_is_full(self) -> bool:
        """The first write after a checkpoint cuts the file back to WAL_BYTES."""
        with suppress(FileNotFoundError):
            return self.file is not None and self._wal.stat().st_size > WAL_BYTES
        return False

    def _checkpoint(self, sql: Sql) -> None:
        """Copies the WAL into the database, while holding the write lock.

        SQLite's own checkpoints run beside writers. Before 3.51.3, a write that restarts the WAL just as one begins
        can be lost (the "WAL-reset bug"), and Python uses whichever SQLite the system has.
        """
        sql.run("BEGIN IMMEDIATE")
        with self.cursor() as other:
            other.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        sql.run("ROLLBACK")

    @staticmethod
    def _roll_back(connection: Any) -> None:
        try:
            connection.rollback()
        except Exception:
            connection.invalidate()
            raise

    def close(self) -> None:
        self.engine.dispose()


def _unavailable() -> Refusal:
    return Refusal(
        "unavailable",
        "The server's database is unreachable, busy or out of disk space.",
        "Call again in a few seconds, with the same idempotencyKey.",
        retry_after_seconds=RETRY_SECONDS,
    )


def _is_outage(error: BaseException | None) -> bool:
    if isinstance(error, sqlite3.OperationalError):
        return error.sqlite_errorcode & 0xFF in SQLITE_OUTAGES
    psycopg = sys.modules.get("psycopg")  # Loaded only where it is used.
    return psycopg is not None and isinstance(
        error,
        psycopg.OperationalError
        | psycopg.errors.IdleInTransactionSessionTimeout
        | psycopg.errors.ReadOnlySqlTransaction,  # A standby, during a failover.
    )


def _is_silence(error: BaseException | None) -> bool:
    psycopg = sys.modules.get("psycopg")
    return psycopg is not None and isinstance(error, psycopg.errors.ConnectionTimeout)


def require_board(settings: Settings) -> None:
    """Opening a database creates it, which a mistyped place must not lead to. This creates nothing."""
    if settings.database_url is None:
        place: object = settings.data_dir
        is_there = (settings.data_dir / FILE_NAME).is_file()
    elif (url := _url(settings)).get_backend_name() == "sqlite":
        place, is_there = url.database, Path(url.database or "").is_file()
    else:
        place = url.set(query={})  # Its text hides the password.
        with closing(Database(settings)) as database, database.cursor() as cursor:
            is_there = bool(Sql(cursor, "postgresql").value("SELECT to_regclass('alembic_version')"))
    if not is_there:
        raise CannotStart(
            f"There is no board in {place}. Pass the server's --data-dir, or set its CLAIMBOARD_DATABASE_URL. "
            "`claimboard serve` starts a new one."
        )


def _url(settings: Settings) -> URL:
    if settings.database_url is None:
        return URL.create("sqlite", database=str(settings.private_data_dir() / FILE_NAME))
    with suppress(ArgumentError, ValueError):
        url = make_url(settings.database_url)
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return url.set(drivername="sqlite")
    raise CannotStart(
        "CLAIMBOARD_DATABASE_URL must look like postgresql://user:password@host/name or sqlite:///path/to/file."
    )


def _sqlite_engine(url: URL, file: Path) -> Engine:
    if not file.exists():
        file.touch(mode=0o600)  # SQLite gives its journal files the same mode.
    engine = create_engine(
        url,
        max_overflow=-1,
        pool_size=CONNECTIONS,
        pool_use_lifo=True,  # The connection that wrote last has the only page cache that is still valid.
        pool_reset_on_return=None,
        connect_args={"isolation_level": None, "timeout": WAIT_SECONDS, "cached_statements": 512},
    )

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.executescript(
            f"{SQLITE_DURABILITY}; PRAGMA foreign_keys=ON; "
            f"PRAGMA wal_autocheckpoint=0; PRAGMA journal_size_limit={WAL_BYTES}"  # See `Database._checkpoint`.
        )

    return engine


def _postgresql_engine(url: URL) -> Engine:
    engine = create_engine(
        url,
        max_overflow=-1,
        pool_size=CONNECTIONS,
        pool_pre_ping=True,
        pool_reset_on_return=None,
        isolation_level="AUTOCOMMIT",  # Transactions are begun by hand, in `Database.begin`.
        connect_args={
            "connect_timeout": CONNECT_SECONDS,
            "client_encoding": "utf8",
            # Without these, a call would wait for hours on a host that has vanished.
            "keepalives_idle": CONNECT_SECONDS,
            "keepalives_interval": 1,
            "tcp_user_timeout": 2 * CONNECT_SECONDS * 1000,
        },
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: object) -> None:
        connection.execute(POSTGRESQL_SETTINGS)

    return engine
