"""A turn is one start of a runner's command. It has a credential of its own, which ends with it."""

from typing import Any

from claimboard.board.basics.refusals import Refusal, forbidden
from claimboard.board.core import members
from claimboard.board.delegation import mailboxes
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.delegation import Turn
from claimboard.board.storage.transaction import Caller, Tx

MOST_TRIES = 3
LONGEST_PATIENCE_SECONDS = 6


def is_turn(caller: Caller) -> bool:
    return caller.credential_kind == "turn"


def patience(tx: Tx) -> float:
    """A runner that is silent for this long is doubted, and after as long again its turn is taken up."""
    return min(LONGEST_PATIENCE_SECONDS, tx.settings.turn_seconds / 3, tx.settings.lease_seconds / 3)


def _credential_expiry(tx: Tx) -> float:
    """Bounds the use of a token whose runner has died."""
    return tx.now + max(tx.settings.turn_seconds, tx.settings.lease_seconds)


def begin(tx: Tx, **fields: Any) -> tuple[Turn, str]:
    token, credential = members.issue_token(tx, tx.caller.id, kind="turn", expires_at=_credential_expiry(tx))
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


def end(tx: Tx, turn: Turn, stop: str | None = None, *, again: bool = False, failed: bool = False) -> None:
    """Its replies are finished with, unless they are to be tried `again`. A request lasts as long as its thread."""
    tx.update(Turn, turn, ended_at=tx.now, stop=stop)
    tx.run("DELETE FROM credentials WHERE id = :id", id=turn.credential_id)
    if again:
        tx.run(
            "UPDATE messages SET state = 'retry', turn_id = NULL, failures = failures + :failed WHERE turn_id = :id",
            id=turn.id,
            failed=int(failed),
        )
        mailboxes.wake(tx, turn.agent_id)
    else:
        tx.run("DELETE FROM messages WHERE turn_id = :id AND kind = 'reply'", id=turn.id)
        tx.run("UPDATE messages SET turn_id = NULL WHERE turn_id = :id", id=turn.id)
    if stop:
        tx.wake(turn.id)


def of_caller(tx: Tx) -> Turn:
    turn: Turn = tx.first("SELECT * FROM turns WHERE credential_id = :id", id=tx.caller.credential_id)
    return turn


def live(tx: Tx, agent_id: str) -> list[Turn]:
    return tx.all("SELECT * FROM turns WHERE agent_id = :id AND ended_at IS NULL ORDER BY id", id=agent_id)


def latest_on(tx: Tx, run_id: str) -> Turn | None:
    turn: Turn | None = tx.first("SELECT * FROM turns WHERE run_id = :id ORDER BY id DESC LIMIT 1", id=run_id)
    return turn


def lose_run(tx: Tx, run_id: str) -> None:
    """Another window has taken the run, so no runner may go on with it."""
    turn = latest_on(tx, run_id)
    if turn and turn.credential_id != tx.caller.credential_id:
        if turn.ended_at is None:
            end(tx, turn, "lease_lost")
        tx.update(Turn, turn, stop="lease_lost")


def refuse_within_a_turn(tx: Tx) -> None:
    if is_turn(tx.caller):
        raise forbidden("A turn's token cannot run turns.", "Use the agent's own token, outside any turn.")


def require_good_credential(tx: Tx) -> None:
    """For a call that may have outlived its token. A turn's token is also only as good as its runner's."""
    good = "FROM credentials c JOIN members m ON m.id = c.member_id AND c.revoked_at IS NULL AND m.removed_at IS NULL"
    if is_turn(tx.caller):
        whose = "(SELECT runner_credential_id FROM turns WHERE credential_id = :id AND ended_at IS NULL)"
    else:
        whose = ":id"
    if not tx.value(f"SELECT 1 {good} WHERE c.id = {whose}", id=tx.caller.credential_id):
        raise Refusal("unauthorized", "This token was revoked, or its turn has ended.", "Stop using it.")
