"""A runner whose turns keep failing waits longer and longer, so that it cannot spoil all the work on the board."""

from claimboard.board.basics.shapes import as_time
from claimboard.board.core import inbox
from claimboard.board.runners import listening, turn_leases
from claimboard.board.storage.tables.delegation import Runner, Turn
from claimboard.board.storage.transaction import Tx

LONGEST_PAUSE_SECONDS = 15 * 60
LONGEST_LIMIT_SECONDS = 7 * 86_400  # A limit that is said to last longer is tried again then.
FAILURES_UNTIL_A_NOTICE = 3
AT_A_LIMIT = "Its model is at its usage limit."
IS_THIS_RUNNER = "agent_id = :me AND id = :id"


def sit_out(tx: Tx, runner_id: str) -> float:
    """Says how long the runner should wait before it asks again, which is 0 unless it is backing off."""
    statement = f"SELECT resumes_at FROM runners WHERE {IS_THIS_RUNNER} AND resumes_at > :now"
    if not (resumes_at := tx.value(statement, id=runner_id)):
        return 0
    return float(min(resumes_at - tx.now, listening.keep_threads_open(tx)))


def record(tx: Tx, turn: Turn, ending: str, output: str, *, at_limit: bool, reset: float) -> float:
    """Takes note of how a turn ended, and returns the pause that this begins. `reset` is the limit's, or 0."""
    runner: Runner | None = tx.first(f"SELECT * FROM runners WHERE {IS_THIS_RUNNER}", id=turn.runner_id)
    if runner is None or ending == "stopped":
        return 0
    if ending == "finished":
        # A turn that began before the limit was reached says nothing about that.
        if runner.failures and not (runner.trouble == AT_A_LIMIT and tx.now < runner.resumes_at):
            _change(tx, runner, failures=0, resumes_at=0, trouble=None, reported=False)
        return 0
    at_limit = at_limit and ending == "postponed"
    until_reset = min(reset - tx.now, LONGEST_LIMIT_SECONDS) if at_limit else 0
    if turn.created_at < runner.resumes_at and until_reset <= max(runner.resumes_at - tx.now, 0):
        return 0  # Turns that ran side by side fail as one.
    failures = runner.failures + 1
    pause: float = max(min(2**runner.failures, LONGEST_PAUSE_SECONDS), until_reset)
    which = f"last {failures} turns" if failures > 1 else "last turn"
    trouble = AT_A_LIMIT if at_limit else f"Its {which} did not finish. {turn_leases.ENDINGS[ending]}"
    _change(tx, runner, failures=failures, resumes_at=tx.now + pause, trouble=trouble)
    if pause > LONGEST_PAUSE_SECONDS:
        until = f"{as_time(tx.now + pause):%Y-%m-%d %H:%M} UTC"
        _report(tx, runner, f"{trouble} It carries on by itself at {until}.", output)
    # A reply that keeps failing has its own notice.
    elif failures >= FAILURES_UNTIL_A_NOTICE and turn.attempt == 1:
        retries = f"It tries again by itself, at least every {LONGEST_PAUSE_SECONDS // 60} minutes."
        _report(tx, runner, f"{trouble} {retries}", output)
    return pause


def _report(tx: Tx, runner: Runner, trouble: str, output: str) -> None:
    """Once for an agent, however many of its runners have the trouble."""
    if not tx.value("SELECT 1 FROM runners WHERE agent_id = :me AND reported LIMIT 1"):
        inbox.notice_with_quote(tx, f"The runner of {tx.caller.name} is backing off. {trouble}", output)
    _change(tx, runner, reported=True)


def _change(tx: Tx, runner: Runner, **changes: object) -> None:
    assignments = ", ".join(f"{name} = :{name}" for name in changes)
    tx.run(f"UPDATE runners SET {assignments} WHERE {IS_THIS_RUNNER}", id=runner.id, **changes)
