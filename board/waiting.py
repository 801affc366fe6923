"""Calls that wait for something to happen.

Such a call is tried again, as a transaction of its own, whenever its topic is woken. In between it holds
no connection and no thread.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from contextvars import ContextVar
from typing import Any, TypeVar

from pydantic import Field, PrivateAttr

from board.refusals import Refusal
from board.shapes import Write
from board.storage.wakeups import Wakeups
from board.transaction import Caller, Tx

ResultT = TypeVar("ResultT")

LONGEST_WAIT = 45
# Every event wakes a workspace's topic, so a call that waits on it looks no more often than this.
SHORTEST_NAP = 0.1

# Asked before each new try, so that nothing is handed to a caller who has gone.
hung_up: ContextVar[Callable[[], Awaitable[bool]] | None] = ContextVar("hung_up", default=None)


class NotYet(Refusal):
    """Ends one try. As a refusal it is not stored under an idempotency key; it never reaches a caller."""

    def __init__(self, at_most: float, if_unwoken: Any) -> None:
        super().__init__("not_yet", "There is nothing new.", "Wait.")
        self.at_most = at_most
        self.if_unwoken = if_unwoken


class Waits(Write):
    wait_seconds: float = Field(0, ge=0, le=LONGEST_WAIT)
    _has_time: bool = PrivateAttr(False)
    _has_waited: bool = PrivateAttr(False)

    @property
    def has_waited(self) -> bool:
        return self._has_waited

    def topic(self, caller: Caller) -> str:
        return caller.id

    def wait(self, tx: Tx, at_most: float = LONGEST_WAIT, if_unwoken: Any = None) -> None:
        """Commits what the rule has done and has it run again later. Returns only if the time is up.

        `if_unwoken` is the result if nothing wakes the call before then, which saves running the rule again.
        """
        if self._has_time:
            self._has_waited = True
            tx.keep_work_so_far()
            raise NotYet(at_most, None if self.idempotency_key else if_unwoken)


async def until_done(
    wakeups: Wakeups,
    caller: Caller,
    args: Waits,
    attempt: Callable[[], Awaitable[ResultT]],
) -> ResultT:
    clock = asyncio.get_running_loop().time
    deadline = clock() + args.wait_seconds
    with wakeups.listen(args.topic(caller)) as woken:
        while True:
            woken.clear()
            args._has_time = clock() < deadline and not wakeups.closed
            try:
                return await attempt()
            except NotYet as not_yet:
                until = min(deadline, clock() + not_yet.at_most)
                if_unwoken: ResultT | None = not_yet.if_unwoken
            if args.topic(caller) == caller.workspace_id:
                await asyncio.sleep(SHORTEST_NAP)
            with suppress(TimeoutError):
                async with asyncio.timeout_at(until):
                    await woken.wait()
            if if_unwoken is not None and until == deadline and not woken.is_set():
                return if_unwoken
            if (has_gone := hung_up.get()) and await has_gone():
                raise Refusal("hung_up", "The caller has gone, so nothing was handed out.", "Call again.")
