"""A turn is one start of a runner's command. Any rule may find one, or end it; runners/ begins them."""

from claimboard.board.basics.settings import Settings
from claimboard.board.core import presence
from claimboard.board.storage.tables.delegation import Turn
from claimboard.board.storage.transaction import Tx


def token_seconds(settings: Settings) -> float:
    """A turn and its token last this long after the last word from their runner."""
    return max(settings.turn_seconds, settings.lease_seconds)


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
        presence.wake(tx, turn.agent_id)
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


def on_job(tx: Tx, job_id: str) -> Turn | None:
    turn: Turn | None = tx.first("SELECT * FROM turns WHERE job_id = :id AND ended_at IS NULL", id=job_id)
    return turn


def on_jobs_of(tx: Tx, project_id: str) -> list[Turn]:
    return tx.all("SELECT * FROM turns WHERE project_id = :id AND ended_at IS NULL", id=project_id)


def lose_run(tx: Tx, run_id: str) -> None:
    """Another window has taken the run, so no runner may go on with it."""
    turn = latest_on(tx, run_id)
    if turn and turn.credential_id != tx.caller.credential_id:
        if turn.ended_at is None:
            end(tx, turn, "lease_lost")
        tx.update(Turn, turn, stop="lease_lost")
