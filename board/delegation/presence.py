"""When an agent was last seen, and whether a runner is listening for it."""

import threading
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from board.transaction import Caller, Tx
from board.waiting import LONGEST_WAIT

SEEN_EVERY_SECONDS = 60
GATHER_SECONDS = 0.5
CROWD = 50
LISTENING_SECONDS = LONGEST_WAIT + 15


def set_profile(tx: Tx, agent_id: str, **values: Any) -> None:
    row = {"attended": False, "description": ""} | values
    tx.run(
        f"""INSERT INTO agent_profiles (id, workspace_id, {", ".join(row)})
            VALUES (:id, :workspace, {", ".join(f":{name}" for name in row)})
            ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in values)}""",
        id=agent_id,
        **row,
    )


class Sightings:
    """Notes one call a minute for each agent, and gathers a workspace's so that one commit serves many."""

    def __init__(self) -> None:
        self._noted_at: dict[str, dict[str, float]] = defaultdict(dict)
        self._unwritten: dict[str, list[str]] = {}
        self._changing = threading.Lock()

    def note(self, caller: Caller, now: float) -> bool:
        """True if this starts a batch, which the caller must then `take`."""
        noted_at = self._noted_at[caller.workspace_id]
        if caller.is_person or now - noted_at.get(caller.id, 0) < SEEN_EVERY_SECONDS:
            return False
        noted_at[caller.id] = now
        with self._changing:
            batch = self._unwritten.setdefault(caller.workspace_id, [])
            batch.append(caller.id)
            return len(batch) == 1

    def is_crowded(self, workspace_id: str) -> bool:
        """Only then is it worth keeping a batch open."""
        return len(self._noted_at[workspace_id]) > CROWD

    def take(self, workspace_id: str) -> Callable[[Tx], None]:
        """Ends a batch, and gives the rule that writes it down."""
        with self._changing:
            batch = self._unwritten.pop(workspace_id)

        def write(tx: Tx) -> None:
            for agent_id in batch:
                set_profile(tx, agent_id, last_seen_at=tx.now)

        return write


def listen(tx: Tx, runner_id: str) -> None:
    """Writes only if the last mark would not outlast a wait."""
    tx.run("DELETE FROM runners WHERE agent_id = :me AND listening_until <= :now")
    tx.run(
        """INSERT INTO runners (workspace_id, agent_id, id, listening_until) VALUES (:workspace, :me, :id, :until)
           ON CONFLICT (agent_id, id) DO UPDATE SET listening_until = excluded.listening_until
           WHERE runners.listening_until < excluded.listening_until - 10""",
        id=runner_id,
        until=tx.now + LISTENING_SECONDS,
    )
