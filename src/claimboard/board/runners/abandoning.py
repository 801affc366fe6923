"""What becomes of the turns of a runner that is gone."""

from claimboard.board.code import jobs
from claimboard.board.core import incidents, turns, uptime
from claimboard.board.runners import job_turns, mail_turns, task_turns
from claimboard.board.storage.tables.delegation import Turn
from claimboard.board.storage.transaction import Tx


def abandon(tx: Tx, turn: Turn) -> None:
    incidents.of_agent(tx, turn.agent_id, "lost", "A runner was lost in the middle of a turn.")
    if turn.job_id:
        # A verify that takes its runner down with it must not come first again and again.
        jobs.give_up(tx, turn, "taken_over", "Its runner died." if turn.kind == "verify" else None)
    elif turn.kind == "task":
        task_turns.abandon(tx, turn)
        job_turns.give_up_work(tx, turn)
    else:
        mail_turns.abandon(tx, turn)


def end_forgotten(tx: Tx) -> None:
    """Nobody takes up the turn of a single run that was killed. It is over once its lease is."""
    for turn in turns.live(tx, tx.caller.id):
        if turn.runner_id is None and uptime.has_run_out(tx, turn.lapses_at + tx.settings.lease_seconds):
            abandon(tx, turn)
