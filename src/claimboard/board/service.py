"""The board as the doors use it: every call is admitted, validated and carried out here."""

import asyncio
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from claimboard.board.authentication import credentials
from claimboard.board.basics.settings import Settings
from claimboard.board.basics.shapes import Input, Output, Write, parse
from claimboard.board.calls import idempotency, waiting
from claimboard.board.calls.lookouts import Lookouts
from claimboard.board.calls.operations import Operation, Procedure
from claimboard.board.calls.rate_limit import RateLimit
from claimboard.board.calls.waiting import Waits
from claimboard.board.catalog import CALLS
from claimboard.board.core import sightings
from claimboard.board.policy import roles
from claimboard.board.runners import prospects
from claimboard.board.storage.sql import Sql
from claimboard.board.storage.store import Store
from claimboard.board.storage.transaction import Caller, Tx


class Board(Store):
    def __init__(self, settings: Settings, clock: Callable[[], float] | None = None) -> None:
        super().__init__(settings, clock)
        self._rate_limit = RateLimit(settings.rate_per_minute)
        self._lookouts = Lookouts(self, prospects.hopeful)
        self._sightings = sightings.Sightings(
            lambda workspace_id, rule: self._writers.submit(self._run, workspace_id, rule, True),
            clock or time.time,
        )

    async def call(self, caller: Caller, name: str, arguments: Any) -> Any:
        """Carries out an operation and returns its Output, or raises a Refusal."""
        operation, args = self._admit(caller, name, arguments)
        if isinstance(operation, Procedure):
            return await operation.steps(self, caller, args)
        self._sightings.note_soon(caller)
        if operation.prepare:
            operation = await asyncio.to_thread(self._prepared, caller, operation, args)
        run = self.write if operation.writes else self.read
        attempt = partial(run, caller, lambda tx: _apply(tx, operation, args))
        if isinstance(args, Waits) and args.wait_seconds:
            glance = partial(self._glance, partial(self._run, caller, args.if_idle, False))
            return await waiting.until_done(self.wakeups, self._lookouts, caller, args, attempt, glance)
        return await attempt()

    def perform(self, caller: Caller, name: str, arguments: Any) -> Any:
        """`call`, for code that has no event loop. It never waits."""
        operation, args = self._admit(caller, name, arguments)
        assert isinstance(operation, Operation), "a procedure needs an event loop"
        self._sightings.note_now(caller)
        operation = self._prepared(caller, operation, args)
        return self._run(caller, lambda tx: _apply(tx, operation, args), operation.writes)

    async def authenticate(self, token: str, kinds: tuple[str, ...] | None = None) -> Caller | None:
        def identify() -> Caller | None:
            with self.database.cursor() as cursor:
                sql = Sql(cursor, self.database.dialect)
                return credentials.identify(sql, token, (self._clock or time.time)(), kinds)

        return await self._glance(identify)

    def _admit(self, caller: Caller, name: str, arguments: Any) -> tuple[Operation | Procedure, Input]:
        operation = CALLS[name]
        is_apart = isinstance(operation, Operation) and operation.own_rate
        self._rate_limit.admit(f"{caller.credential_id} {name}" if is_apart else caller.credential_id)
        roles.admit(caller, operation.who, name)
        return operation, parse(operation.takes, arguments)

    def _prepared(self, caller: Caller, operation: Operation, args: Input) -> Operation:
        if not operation.prepare:
            return operation
        prepared = operation.prepare(self, caller, args)
        return replace(operation, rule=lambda tx, args: operation.rule(tx, args, prepared))


def _apply(tx: Tx, operation: Operation, args: Input) -> Output:
    roles.confirm(tx, may_have_waited=isinstance(args, Waits))
    if isinstance(args, Write) and args.idempotency_key:
        return idempotency.once(tx, operation, args)
    return operation.rule(tx, args)
