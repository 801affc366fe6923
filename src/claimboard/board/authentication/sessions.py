"""A signed-in browser holds a credential of a kind that no other door accepts."""

from claimboard.board.core import members
from claimboard.board.storage.transaction import Tx

KIND = "session"
LIFETIME_SECONDS = 30 * 86_400


def start(tx: Tx, person_id: str) -> str:
    return members.issue_token(tx, person_id, kind=KIND, expires_at=tx.now + LIFETIME_SECONDS)[0]


def end(tx: Tx) -> None:
    tx.run("UPDATE credentials SET revoked_at = :now WHERE id = :id", id=tx.caller.credential_id)


def start_afresh(tx: Tx, person_id: str) -> str:
    """Ends all of a person's sessions, and starts one."""
    tx.run(
        "UPDATE credentials SET revoked_at = :now WHERE member_id = :id AND kind = :kind AND revoked_at IS NULL",
        id=person_id,
        kind=KIND,
    )
    return start(tx, person_id)
