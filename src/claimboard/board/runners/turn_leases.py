"""Beginning a turn and keeping it alive. It has a credential of its own, which ends with it."""

from typing import Any

from claimboard.board.authentication import credentials
from claimboard.board.basics.refusals import not_found
from claimboard.board.core import turns
from claimboard.board.loop import leases
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.claims import Run
from claimboard.board.storage.tables.delegation import Turn
from claimboard.board.storage.transaction import Tx

MOST_TRIES = 3
LONGEST_PATIENCE_SECONDS = 6
# How a turn can end without finishing.
ENDINGS = {
    "crashed": "The command ended in error.",
    "overran": "The command ran past its time limit.",
    "stalled": "The command reported nothing for too long.",
    "stopped": "The runner was stopped.",
    "postponed": "The command asked to be tried later.",
}
# These say nothing about the work, so it goes back and no attempt is counted.
BLAMELESS = ("stopped", "postponed")


def own(tx: Tx, id: str, kind: str | None = None) -> Turn:
    turn = tx.find(Turn, id)
    if turn is None or turn.agent_id != tx.caller.id or kind not in (None, turn.kind):
        raise not_found(
            f"{kind or ''} turn".strip(), id, "Pass a turnId that next_turn or start_turn gave this agent."
        )
    return turn


def patience(tx: Tx) -> float:
    """A runner that is silent for this long is doubted, and after as long again its turn is taken up."""
    return min(LONGEST_PATIENCE_SECONDS, tx.settings.turn_seconds / 3, tx.settings.lease_seconds / 3)


def can_be_taken_up(turn: Turn) -> bool:
    """The turn of a single run on a task lasts as long as its lease."""
    return bool(turn.runner_id or turn.job_id)


def safe_seconds(tx: Tx, turn: Turn) -> float:
    """How long the command of a turn that was just renewed may work with no further word.

    That is until the turn could be taken up or its run could lapse, less the time to suspend the command.
    """
    term = 2 * patience(tx) if can_be_taken_up(turn) else tx.settings.lease_seconds
    if turn.run_id and leases.is_live(run := tx.get(Run, turn.run_id)):
        term = min(term, run.lease_expires_at - tx.now)
    return term - patience(tx) / 2


def longest_safe_seconds(tx: Tx) -> float:
    """How much longer any runner's command may work, in any workspace, if the server stays silent."""
    last = tx.value("SELECT max(lapses_at) FROM turns WHERE ended_at IS NULL AND runner_id IS NOT NULL") or 0
    return max(min(last, tx.now + patience(tx)) + patience(tx) - tx.now, 0)


def begin(tx: Tx, **fields: Any) -> tuple[Turn, str]:
    token, credential = credentials.issue_token(
        tx, tx.caller.id, kind="turn", expires_at=tx.now + turns.token_seconds(tx.settings)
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
    tx.wake(tx.caller.id)  # The agent's other runners must learn when this turn could lapse.
    return turn, token


def renew(tx: Tx, turn: Turn) -> None:
    tx.update(Turn, turn, lapses_at=tx.now + patience(tx), doubted=False)
    statement = "UPDATE credentials SET expires_at = :until WHERE id = :id"
    tx.run(statement, id=turn.credential_id, until=tx.now + turns.token_seconds(tx.settings))
