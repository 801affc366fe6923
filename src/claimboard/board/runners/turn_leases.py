"""Beginning a turn and keeping it alive. It has a credential of its own, which ends with it."""

from typing import Any

from claimboard.board.authentication import credentials
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.delegation import Turn
from claimboard.board.storage.transaction import Tx

MOST_TRIES = 3
LONGEST_PATIENCE_SECONDS = 6


def patience(tx: Tx) -> float:
    """A runner that is silent for this long is doubted, and after as long again its turn is taken up."""
    return min(LONGEST_PATIENCE_SECONDS, tx.settings.turn_seconds / 3, tx.settings.lease_seconds / 3)


def _credential_expiry(tx: Tx) -> float:
    """Bounds the use of a token whose runner has died."""
    return tx.now + max(tx.settings.turn_seconds, tx.settings.lease_seconds)


def begin(tx: Tx, **fields: Any) -> tuple[Turn, str]:
    token, credential = credentials.issue_token(
        tx, tx.caller.id, kind="turn", expires_at=_credential_expiry(tx)
    )
    turn = tx.insert(
        Turn,
        id=new_id("trn"),
        agent_id=tx.caller.id,
        credential_id=credential.id,
        runner_credential_id=tx.caller.credential_id,
        lapses_at=tx.now + patience(tx),
        **fields,
    )
    return turn, token


def renew(tx: Tx, turn: Turn) -> None:
    tx.update(Turn, turn, lapses_at=tx.now + patience(tx), doubted=False)
    statement = "UPDATE credentials SET expires_at = :until WHERE id = :id"
    tx.run(statement, id=turn.credential_id, until=_credential_expiry(tx))
