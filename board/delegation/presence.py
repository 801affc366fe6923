"""When an agent was last seen, and whether a runner is listening for it."""

from typing import Any

from board.transaction import Caller, Tx
from board.waiting import LONGEST_WAIT

SEEN_EVERY_SECONDS = 60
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
    """Keeps a process from writing down more than one call a minute for each agent."""

    def __init__(self) -> None:
        self._written_at: dict[str, float] = {}

    def is_news(self, caller: Caller, now: float) -> bool:
        if caller.is_person or now - self._written_at.get(caller.id, 0) < SEEN_EVERY_SECONDS:
            return False
        self._written_at[caller.id] = now
        return True


def record_sighting(tx: Tx) -> None:
    set_profile(tx, tx.caller.id, last_seen_at=tx.now)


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
