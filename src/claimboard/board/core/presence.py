"""An agent between its calls: its profile, the turn that it is in, and the mail that waits for it."""

from typing import Any

from claimboard.board.storage.transaction import Tx

MOST_MAIL_COUNTED = 1000


def set_profile(tx: Tx, agent_id: str, **values: Any) -> None:
    row = {"attended": False, "description": ""} | values
    tx.run(
        f"""INSERT INTO agent_profiles (id, workspace_id, {", ".join(row)})
            VALUES (:id, :workspace, {", ".join(f":{name}" for name in row)})
            ON CONFLICT (id) DO UPDATE SET {", ".join(f"{name} = excluded.{name}" for name in values)}""",
        id=agent_id,
        **row,
    )


def leave_turn(tx: Tx) -> None:
    """What the caller delegates next no longer follows from the message that it last read."""
    tx.run("UPDATE agent_profiles SET turn_ends_at = NULL WHERE id = :me AND turn_ends_at IS NOT NULL")


def wake(tx: Tx, recipient_id: str) -> None:
    """Its waiting calls, and the open pages, which show its mail."""
    tx.wake(recipient_id)
    tx.wake(tx.workspace_id)


def count_new_mail(tx: Tx) -> int:
    """A runner's turn is never interrupted, so it is told of none."""
    if tx.caller.is_turn:
        return 0
    return int(
        tx.value(
            f"""SELECT count(*) FROM (
                SELECT 1 FROM messages WHERE recipient_id = :me AND state = 'new' LIMIT {MOST_MAIL_COUNTED}) AS mail"""
        )
    )
