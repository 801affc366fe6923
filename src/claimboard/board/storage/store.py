"""The database as rules use it: a transaction for each, on a thread, with its wake-ups sent on commit."""

import asyncio
import sqlite3
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext, suppress
from typing import TypeVar

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.settings import Settings
from claimboard.board.storage.database import CONNECTIONS, Database
from claimboard.board.storage.transaction import Caller, Tx
from claimboard.board.storage.wakeups import Wakeups

ResultT = TypeVar("ResultT")
# A caller; or a workspace's id, for what time causes; or None, for housekeeping across workspaces.
Scope = Caller | str | None
# Between a sequel's transactions. Other processes do not queue for SQLite's lock, and get it only by finding it free.
REST_SECONDS = 0.01


class Store:
    def __init__(self, settings: Settings, clock: Callable[[], float] | None = None) -> None:
        """`clock` stands in for the database's clock, so that tests can let days pass."""
        self.settings = settings
        self.database = Database(settings)
        self.wakeups = Wakeups(self.database)
        self._clock = clock
        # SQLite has one writer, and a queue is cheaper and fairer than its sleep-and-retry.
        self._writers = ThreadPoolExecutor(1 if self.database.file else CONNECTIONS // 2, "board-write")
        self._readers = ThreadPoolExecutor(CONNECTIONS // 2, "board-read")

    async def read(self, scope: Scope, rule: Callable[[Tx], ResultT]) -> ResultT:
        return await asyncio.get_running_loop().run_in_executor(self._readers, self._run, scope, rule, False)

    async def write(self, scope: Scope, rule: Callable[[Tx], ResultT]) -> ResultT:
        def leaving_the_sequel(tx: Tx) -> tuple[ResultT, Callable[[Tx], bool] | None]:
            """Which would otherwise keep this thread, and so on SQLite every other writer waiting."""
            result = rule(tx)
            sequel, tx.sequel = tx.sequel, None
            return result, sequel

        result, sequel = await asyncio.get_running_loop().run_in_executor(
            self._writers, self._run, scope, leaving_the_sequel, True
        )
        if sequel:
            with suppress(Refusal):  # The write itself stands, whatever outage follows it.
                await self.write_until_done(scope, sequel)
        return result

    async def write_until_done(self, scope: Scope, step: Callable[[Tx], bool]) -> None:
        await self._rest()
        while await self.write(scope, step):
            await self._rest()

    async def _rest(self) -> None:
        """A checkpoint that is due gets a turn of its own, or it would hold the lock together with the next step."""
        await asyncio.sleep(REST_SECONDS)
        if self.database.wal_is_full():
            await self.write(None, lambda _: None)
            await asyncio.sleep(REST_SECONDS)

    @contextmanager
    def transaction(self, scope: Scope, *, write: bool = True) -> Iterator[Tx]:
        """Commits when the block ends. A refusal undoes all that the rule did not ask to keep."""
        caller, workspace_id = (scope, scope.workspace_id) if isinstance(scope, Caller) else (None, scope)
        with self.database.cursor() as cursor:
            tx = Tx(cursor, self.database.dialect, self.settings, caller)
            now = self.database.begin(tx, workspace_id, write=write)
            tx.enter(workspace_id, self._clock() if self._clock else now)
            try:
                with nullcontext() if write or not self.database.file else _unchanged(cursor.connection):
                    yield tx
            except Refusal:
                if tx.has_kept_work:
                    tx.run("ROLLBACK TO SAVEPOINT kept")
                    self._commit(tx)
                raise
            self._commit(tx)
        while tx.sequel and self._run(scope, tx.sequel, True):
            pass

    def close(self) -> None:
        self._writers.shutdown()
        self._readers.shutdown()
        self.database.close()

    async def _glance(self, look: Callable[[], ResultT]) -> ResultT:
        """For one indexed read. On SQLite that never waits, and costs less than passing it to a thread."""
        if self.database.file:
            return look()
        return await asyncio.get_running_loop().run_in_executor(self._readers, look)

    def _run(self, scope: Scope, rule: Callable[[Tx], ResultT], write: bool) -> ResultT:
        with self.transaction(scope, write=write) as tx:
            return rule(tx)

    def _commit(self, tx: Tx) -> None:
        self.wakeups.before_commit(tx, tx.topics)
        tx.run("COMMIT")
        self.wakeups.after_commit(tx.topics)


@contextmanager
def _unchanged(connection: sqlite3.Connection) -> Iterator[None]:
    """Fails a read that wrote, as PostgreSQL does. `PRAGMA query_only` would discard every prepared statement."""
    before = connection.total_changes
    try:
        yield
    finally:
        if connection.total_changes != before:
            raise RuntimeError("a read transaction wrote to the database")
