"""Calls that wait for something to happen.

Such a call is tried again, as a transaction of its own, whenever its topic is woken. In between it holds
no connection and no thread.
"""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from typing import Any, TypeVar

from pydantic import Field, PrivateAttr

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import Write
from claimboard.board.calls.lookouts import Lookouts, Waiter
from claimboard.board.storage.transaction import Caller, Tx
from claimboard.board.storage.wakeups import Wakeups

ResultT = TypeVar("ResultT")

LONGEST_WAIT = 45

# Asked before each new try, so that nothing is handed to a caller who has gone.
hung_up: ContextVar[Callable[[], Awaitable[bool]] | None] = ContextVar("hung_up", default=None)


class NotYet(Refusal):
    """Ends one try. As a refusal it is not stored under an idempotency key; it never reaches a caller."""

    def __init__(self, at_most: float) -> None:
        super().__init__("not_yet", "There is nothing new.", "Wait.")
        self.at_most = at_most


class Waits(Write):
    wait_seconds: float = Field(0, ge=0, le=LONGEST_WAIT)
    _has_time: bool = PrivateAttr(False)
    _has_waited: bool = PrivateAttr(False)

    @property
    def has_waited(self) -> bool:
        return self._has_waited

    def topic(self, caller: Caller) -> str:
        return caller.id

    def interest(self, caller: Caller) -> Hashable:
        """What the workspace's lookout should also wake this call for, if anything."""
        return None

    def if_idle(self, tx: Tx) -> Any:
        """The result, if one quick read shows that the rule has nothing to do until its topic is woken."""
        return None

    def wait(self, tx: Tx, at_most: float = LONGEST_WAIT) -> None:
        """Commits what the rule has done and has it run again later. Returns only if the time is up."""
        if self._has_time:
            self._has_waited = True
            tx.keep_work_so_far()
            raise NotYet(at_most)


async def until_done(
    wakeups: Wakeups,
    lookouts: Lookouts,
    caller: Caller,
    args: Waits,
    attempt: Callable[[], Awaitable[ResultT]],
    glance: Callable[[], Awaitable[ResultT | None]],
) -> ResultT:
    clock = asyncio.get_running_loop().time
    deadline = clock() + args.wait_seconds
    with ExitStack() as listening:
        woken = listening.enter_context(wakeups.listen(args.topic(caller)))
        waiter = Waiter(args.interest(caller), woken)
        if waiter.interest:
            listening.enter_context(lookouts.serving(caller.workspace_id, waiter))
        idle = None if args.idempotency_key or wakeups.closed else await glance()
        if idle is not None and not await _is_woken(woken, deadline):
            return idle
        while True:
            woken.clear()
            args._has_time = clock() < deadline and not wakeups.closed
            try:
                return await attempt()
            except NotYet as not_yet:
                until = min(deadline, clock() + not_yet.at_most)
            waiter.tried.set()
            await _is_woken(woken, until)


async def _is_woken(woken: asyncio.Event, until: float) -> bool:
    with suppress(TimeoutError):
        async with asyncio.timeout_at(until):
            await woken.wait()
    if (has_gone := hung_up.get()) and await has_gone():
        raise Refusal("hung_up", "The caller has gone, so nothing was handed out.", "Call again.")
    return woken.is_set()
