"""Notes when each agent was last seen."""

from collections.abc import Callable
from concurrent.futures import Future

from claimboard.board.core.presence import set_profile
from claimboard.board.storage.transaction import Caller, Tx

SEEN_EVERY_SECONDS = 60


class Sightings:
    """Notes one call a minute for each agent, in a transaction apart from the call's own.

    `submit` queues a rule for a workspace's writer.
    """

    def __init__(
        self, submit: Callable[[str, Callable[[Tx], None]], Future[None]], clock: Callable[[], float]
    ) -> None:
        self._submit, self._clock = submit, clock
        self._noted_at: dict[str, float] = {}

    def note_soon(self, caller: Caller) -> Future[None] | None:
        """Does not wait for the writer. Gives the write, if one was due."""
        now = self._clock()
        if caller.is_person or now - self._noted_at.get(caller.id, 0) < SEEN_EVERY_SECONDS:
            return None
        self._noted_at[caller.id] = now
        return self._submit(caller.workspace_id, lambda tx: set_profile(tx, caller.id, last_seen_at=tx.now))

    def note_now(self, caller: Caller) -> None:
        if write := self.note_soon(caller):
            write.result()
