"""The board as the doors and the activities use it: one transaction for each call."""

import asyncio
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.settings import Settings
from claimboard.board.basics.shapes import Input, Output, Write, parse
from claimboard.board.calls import idempotency, waiting
from claimboard.board.calls.operations import Operation
from claimboard.board.calls.rate_limit import RateLimit
from claimboard.board.calls.waiting import Waits
from claimboard.board.catalog import OPERATIONS
from claimboard.board.core import members, presence, turns
from claimboard.board.storage.database import CONNECTIONS, Database
from claimboard.board.storage.sql import Sql
from claimboard.board.storage.transaction import Caller, Tx
from claimboard.board.storage.wakeups import Wakeups

ResultT = TypeVar("ResultT")
# A caller; or a workspace's id, for what time causes; or None, for housekeeping across workspaces.
Scope = Caller | str | None


class Board:
    def __init__(self, settings: Settings, clock: Callable[[], float] | None = None) -> None:
        """`clock` stands in for the database's clock, so that tests can let days pass."""
        self.settings = settings
        self.database = Database(settings)
        self.wakeups = Wakeups(self.database)
        self._clock = clock
        self._rate_limit = RateLimit(settings.rate_per_minute)
        # SQLite has one writer, and a queue is cheaper and fairer than its sleep-and-retry.
        self._writers = ThreadPoolExecutor(1 if self.database.file else CONNECTIONS // 2, "board-write")
        self._readers = ThreadPoolExecutor(CONNECTIONS // 2, "board-read")
        self._sightings = presence.Sightings(
            lambda workspace_id, rule: self._writers.submit(self._run, workspace_id, rule, True),
            clock or time.time,
        )

    async def call(self, caller: Caller, name: str, arguments: Any) -> Any:
        """Carries out an operation and returns its Output, or raises a Refusal."""
        operation, args = self._admit(caller, name, arguments)
        self._sightings.note_soon(caller)
        run = self.write if operation.writes else self.read
        attempt = partial(run, caller, lambda tx: _apply(tx, operation, args))
        if isinstance(args, Waits) and args.wait_seconds:
            glance = partial(self._glance, partial(self._run, caller, args.if_idle, False))
            return await waiting.until_done(self.wakeups, caller, args, attempt, glance)
        return await attempt()

    def perform(self, caller: Caller, name: str, arguments: Any) -> Any:
        """`call`, for code that has no event loop. It never waits."""
        operation, args = self._admit(caller, name, arguments)
        self._sightings.note_now(caller)
        return self._run(caller, lambda tx: _apply(tx, operation, args), operation.writes)

    async def authenticate(self, token: str, kinds: tuple[str, ...] | None = None) -> Caller | None:
        def identify() -> Caller | None:
            with self.database.cursor() as cursor:
                sql = Sql(cursor, self.database.dialect)
                return members.identify(sql, token, (self._clock or time.time)(), kinds)

        return await self._glance(identify)

    async def read(self, scope: Scope, rule: Callable[[Tx], ResultT]) -> ResultT:
        return await asyncio.get_running_loop().run_in_executor(self._readers, self._run, scope, rule, False)

    async def write(self, scope: Scope, rule: Callable[[Tx], ResultT]) -> ResultT:
        return await asyncio.get_running_loop().run_in_executor(self._writers, self._run, scope, rule, True)

    async def tidy(self, rule: Callable[[Tx], ResultT]) -> ResultT:
        """Housekeeping whose statements need not commit together.

        On SQLite each commits by itself. A thread that waited for Python's lock between two of them, in a
        process busy with workflows, would keep the write lock from every agent meanwhile.
        """

        def statement_by_statement(tx: Tx) -> ResultT:
            tx.run("COMMIT")
            result = rule(tx)
            tx.run("BEGIN")
            return result

        return await (
            self.read(None, statement_by_statement) if self.database.file else self.write(None, rule)
        )

    @contextmanager
    def transaction(self, scope: Scope, *, write: bool = True) -> Iterator[Tx]:
        """Commits when the block ends. A refusal undoes all that the rule did not ask to keep."""
        caller, workspace_id = (scope, scope.workspace_id) if isinstance(scope, Caller) else (None, scope)
        with self.database.cursor() as cursor:
            tx = Tx(cursor, self.database.dialect, self.settings, caller)
            now = self.database.begin(tx, workspace_id, write=write)
            tx.enter(workspace_id, self._clock() if self._clock else now)
            try:
                yield tx
            except Refusal:
                if tx.has_kept_work:
                    tx.run("ROLLBACK TO SAVEPOINT kept")
                    self._commit(tx)
                raise
            self._commit(tx)

    def close(self) -> None:
        self._writers.shutdown()
        self._readers.shutdown()
        self.database.close()

    async def _glance(self, look: Callable[[], ResultT]) -> ResultT:
        """For one indexed read. On SQLite that never waits, and costs less than passing it to a thread."""
        if self.database.file:
            return look()
        return await asyncio.get_running_loop().run_in_executor(self._readers, look)

    def _admit(self, caller: Caller, name: str, arguments: Any) -> tuple[Operation, Input]:
        operation = OPERATIONS[name]
        self._rate_limit.admit(caller.credential_id)
        operation.admit(caller)
        return operation, parse(operation.takes, arguments)

    def _run(self, scope: Scope, rule: Callable[[Tx], ResultT], write: bool) -> ResultT:
        with self.transaction(scope, write=write) as tx:
            return rule(tx)

    def _commit(self, tx: Tx) -> None:
        self.wakeups.before_commit(tx, tx.topics)
        tx.run("COMMIT")
        self.wakeups.after_commit(tx.topics)


def _apply(tx: Tx, operation: Operation, args: Input) -> Output:
    if isinstance(args, Waits) or turns.is_turn(tx.caller):
        turns.require_good_credential(tx)
    if isinstance(args, Write) and args.idempotency_key:
        return idempotency.once(tx, operation, args)
    return operation.rule(tx, args)
