"""An agent's profile, and whether a runner is listening for it."""

from typing import Any

from claimboard.board.calls.waiting import LONGEST_WAIT
from claimboard.board.storage.transaction import Tx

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
