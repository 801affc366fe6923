"""Notes when each agent was last seen."""

import asyncio
import threading
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import Future

from claimboard.board.core.presence import set_profile
from claimboard.board.storage.transaction import Caller, Tx

SEEN_EVERY_SECONDS = 60
GATHER_SECONDS = 0.5
CROWD = 50


class Sightings:
    """Notes one call a minute for each agent, in a transaction apart from the call's own.

    `submit` queues a rule for a workspace's writer. Sightings that come before it is called share one commit.
    """

    def __init__(
        self, submit: Callable[[str, Callable[[Tx], None]], Future[None]], clock: Callable[[], float]
    ) -> None:
        self._submit, self._clock = submit, clock
        self._noted_at: dict[str, dict[str, float]] = defaultdict(dict)
        self._batches: dict[str, list[str]] = {}
        self._changing = threading.Lock()

    def note_soon(self, caller: Caller) -> None:
        """On the event loop. It never waits for the writer, and in a crowd it gathers for a moment first."""
        if not self._starts_a_batch(caller):
            return
        if len(self._noted_at[caller.workspace_id]) > CROWD:
            asyncio.get_running_loop().call_later(GATHER_SECONDS, self._write, caller.workspace_id)
        else:
            self._write(caller.workspace_id)

    def note_now(self, caller: Caller) -> None:
        if self._starts_a_batch(caller):
            self._write(caller.workspace_id).result()

    def _starts_a_batch(self, caller: Caller) -> bool:
        """Adds the caller to its workspace's batch, unless it was noted within the minute."""
        now, noted_at = self._clock(), self._noted_at[caller.workspace_id]
        if caller.is_person or now - noted_at.get(caller.id, 0) < SEEN_EVERY_SECONDS:
            return False
        noted_at[caller.id] = now
        with self._changing:
            batch = self._batches.setdefault(caller.workspace_id, [])
            batch.append(caller.id)
            return len(batch) == 1

    def _write(self, workspace_id: str) -> Future[None]:
        with self._changing:
            batch = self._batches.pop(workspace_id)

        def mark_as_seen(tx: Tx) -> None:
            for agent_id in batch:
                set_profile(tx, agent_id, last_seen_at=tx.now)

        return self._submit(workspace_id, mark_as_seen)
