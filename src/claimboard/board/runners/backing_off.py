"""A runner whose turns keep failing waits longer and longer, so that it cannot spoil all the work on the board."""

from claimboard.board.core import inbox
from claimboard.board.runners import listening, turn_leases
from claimboard.board.storage.tables.delegation import Runner, Turn
from claimboard.board.storage.transaction import Tx

LONGEST_PAUSE_SECONDS = 15 * 60
FAILURES_UNTIL_A_NOTICE = 3
IS_THIS_RUNNER = "agent_id = :me AND id = :id"


def sit_out(tx: Tx, runner_id: str) -> float:
    """Says how long the runner should wait before it asks again, which is 0 unless it is backing off."""
    statement = f"SELECT resumes_at FROM runners WHERE {IS_THIS_RUNNER} AND resumes_at > :now"
    if not (resumes_at := tx.value(statement, id=runner_id)):
        return 0
    return float(min(resumes_at - tx.now, listening.keep_threads_open(tx)))


def record(tx: Tx, turn: Turn, ending: str, output: str) -> float:
    """Takes note of how a turn ended, and returns the pause that this begins."""
    runner: Runner | None = tx.first(f"SELECT * FROM runners WHERE {IS_THIS_RUNNER}", id=turn.runner_id)
    if runner is None or ending == "stopped":
        return 0
    if ending == "finished":
        if runner.failures:
            _change(tx, runner, failures=0, resumes_at=0, trouble=None, reported=False)
        return 0
    if turn.created_at < runner.resumes_at:
        return 0  # Turns that ran side by side fail as one.
    failures = runner.failures + 1
    pause: int = min(2**runner.failures, LONGEST_PAUSE_SECONDS)
    which = f"last {failures} turns" if failures > 1 else "last turn"
    trouble = f"Its {which} did not finish. {turn_leases.ENDINGS[ending]}"
    _change(tx, runner, failures=failures, resumes_at=tx.now + pause, trouble=trouble)
    if (
        failures >= FAILURES_UNTIL_A_NOTICE and turn.attempt == 1
    ):  # A reply that keeps failing has its own notice.
        _report(tx, runner, trouble, output)
    return pause


def _report(tx: Tx, runner: Runner, trouble: str, output: str) -> None:
    """Once for an agent, however many of its runners have the trouble."""
    if not tx.value("SELECT 1 FROM runners WHERE agent_id = :me AND reported LIMIT 1"):
        headline = (
            f"The runner of {tx.caller.name} is backing off. {trouble} "
            f"It tries again by itself, at least every {LONGEST_PAUSE_SECONDS // 60} minutes."
        )
        inbox.notice_with_quote(tx, headline, output)
    _change(tx, runner, reported=True)


def _change(tx: Tx, runner: Runner, **changes: object) -> None:
    assignments = ", ".join(f"{name} = :{name}" for name in changes)
    tx.run(f"UPDATE runners SET {assignments} WHERE {IS_THIS_RUNNER}", id=runner.id, **changes)
