"""Any event may give work to a waiting call. So that it does not cost a try for each, one read looks for them all."""

import asyncio
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import structlog

from claimboard.board.storage.store import Store
from claimboard.board.storage.transaction import Tx

# Of what the waiting calls are interested in, gives those that are worth a try. It may give too many, never too few.
Look = Callable[[Tx, set[Any]], set[Any]]
SHORTEST_NAP = 0.1  # After a look that led to nothing.

log = structlog.get_logger()


@dataclass(eq=False)
class Waiter:
    interest: Hashable
    woken: asyncio.Event
    tried: asyncio.Event = field(default_factory=asyncio.Event)


class Lookouts:
    """One for each workspace in which a call of this process waits."""

    def __init__(self, store: Store, look: Look) -> None:
        self._store, self._look = store, look
        self._queues: dict[str, dict[Waiter, None]] = {}
        self._watching: dict[str, asyncio.Task[None]] = {}

    @contextmanager
    def serving(self, workspace_id: str, waiter: Waiter) -> Iterator[None]:
        queue = self._queues.setdefault(workspace_id, {})
        if not queue:
            self._watching[workspace_id] = asyncio.create_task(self._watch(workspace_id, queue))
        queue[waiter] = None
        try:
            yield
        finally:
            del queue[waiter]
            waiter.tried.set()
            if not queue:
                del self._queues[workspace_id]
                self._watching.pop(workspace_id).cancel()

    async def _watch(self, workspace_id: str, queue: dict[Waiter, None]) -> None:
        with self._store.wakeups.listen(workspace_id) as changed:
            changed.set()  # The first call's try may have run before this began to listen.
            while True:
                await changed.wait()
                changed.clear()
                if await self._offer(queue, await self._hopeful(workspace_id, queue)):
                    changed.set()  # There may be more for the others.
                else:
                    await asyncio.sleep(SHORTEST_NAP)

    async def _hopeful(self, workspace_id: str, queue: dict[Waiter, None]) -> set[Hashable]:
        interests = {waiter.interest for waiter in queue}
        try:
            return await self._store.read(workspace_id, lambda tx: self._look(tx, interests))
        except Exception as error:  # Each call then meets the fault itself, and tells its caller.
            log.warning("could not look for waiting runners' work", error=repr(error))
            return interests

    @staticmethod
    async def _offer(queue: dict[Waiter, None], hopeful: set[Hashable]) -> bool:
        """Wakes them in turn until one is served, since one task needs one runner."""
        for waiter in [*queue]:
            if waiter in queue and waiter.interest in hopeful:
                queue[waiter] = queue.pop(waiter)  # Next time, the others are asked first.
                waiter.tried.clear()
                waiter.woken.set()
                await waiter.tried.wait()
                if waiter not in queue:
                    return True
        return False
