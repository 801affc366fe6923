"""The lease: a run holds its task for as long as it keeps being heard from.

A deadline in the database decides. Whoever notices first that it has passed (the claim's workflow, a rival,
or the late holder) calls `expire_if_due`, so nothing depends on a timer being punctual.
"""

from hmac import compare_digest
from typing import Any, Literal

from claimboard.board.basics.refusals import Refusal, invalid, not_found
from claimboard.board.basics.shapes import Id, Write
from claimboard.board.core import (
    controls,
    events,
    inbox,
    incidents,
    lifecycle,
    outbox,
    tasks,
    turns,
    uptime,
    works,
)
from claimboard.board.core.inbox_kinds import STUCK
from claimboard.board.core.lifecycle import Cause
from claimboard.board.loop import approvals
from claimboard.board.storage.ids import digest, new_id, new_secret
from claimboard.board.storage.tables.claims import IS_LIVE, Run
from claimboard.board.storage.tables.spend import Control
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

Ending = Literal["completed", "released", "stale", "cancelled"]
STEP_OF_ENDING = {
    "completed": "completion",
    "released": "release",
    "stale": "expiry",
    "cancelled": "cancellation",
}
FAILURES_UNTIL_STUCK = 5
FIRST_RETRY_IN_LEASES = 1 / 40


class AsHolder(Write):
    """The arguments that prove who holds a run."""

    run_id: Id
    lease_token: Id
    id: Id | None = None


def is_live(run: Run) -> bool:
    return run.state in ("active", "held")


def live_run(tx: Tx, task: Task) -> Run | None:
    run: Run | None = tx.first(f"SELECT * FROM runs WHERE task_id = :id AND {IS_LIVE}", id=task.id)
    return run


def grant(tx: Tx, task: Task, cause: Cause = Cause.CLAIM) -> tuple[Run, str]:
    """Starts a run for the caller, and returns it with the token that holds it."""
    token = new_secret("lease")
    run: Run = tx.insert(
        Run,
        id=new_id("run"),
        task_id=task.id,
        agent_id=tx.caller.id,
        attempt=task.attempts + 1,
        token_hash=digest(token),
        lease_expires_at=tx.now + tx.settings.lease_seconds,
        last_heard_at=tx.now,
    )
    events.log(tx, "run.started", task.id, run.id, attempt=run.attempt)
    lifecycle.move(tx, task, cause, assignee_id=run.agent_id, attempts=run.attempt)
    outbox.tell(tx, "claim", run.id, "claim")
    return run, token


def renew(tx: Tx, run: Run, step: str, **changes: Any) -> None:
    """Restarts the lease. A hold's deadline stays where the question put it."""
    if run.state == "active":
        changes["lease_expires_at"] = tx.now + tx.settings.lease_seconds
    tx.update(Run, run, last_heard_at=tx.now, silent_since_asking=False, **changes)
    outbox.tell_claim(tx, run.id, step)


def end(tx: Tx, run: Run, ending: Ending, reason: str | None = None, **changes: Any) -> None:
    """Only a completed run keeps its token, by which a repeat of its completion is recognised."""
    if ending != "completed":
        changes["token_hash"] = None
        approvals.mark_begun(tx, run.task_id)
    tx.update(Run, run, state=ending, ended_at=tx.now, end_reason=reason, **changes)
    events.log(tx, f"run.{ending}", run.task_id, run.id, timed=ending == "stale", reason=reason)
    outbox.tell_claim(tx, run.id, STEP_OF_ENDING[ending])


def release(tx: Tx, run: Run, task: Task, reason: str | None) -> None:
    """The agent could not do the task, and is not offered it again for a time that doubles with each failure."""
    give_back(tx, run, task, "released", reason)
    if task.status == "todo":
        wait = tx.settings.lease_seconds * FIRST_RETRY_IN_LEASES * 2 ** (task.failures - 1)
        tx.update(Run, run, retry_at=tx.now + wait)


def give_back(
    tx: Tx,
    run: Run,
    task: Task,
    ending: Literal["released", "stale"],
    reason: str | None,
    *,
    counts: bool = True,
) -> None:
    """Ends a run that did not finish. A task on which that keeps happening goes to people."""
    waits_for_people = ending == "stale" and run.state == "held"  # The summary names its question.
    end(tx, run, ending, reason)
    if counts and not waits_for_people:
        incidents.of_task(tx, task, f"A run ended without finishing. {reason or ''}")
    failures = task.failures + counts
    stuck = failures >= FAILURES_UNTIL_STUCK
    cause = Cause.GET_STUCK if stuck else Cause.GIVE_BACK
    lifecycle.move(tx, task, cause, timed=ending == "stale", failures=failures, assignee_id=None)
    if stuck:
        last = f" The last: {reason[:500]}" if reason else ""
        inbox.add(tx, STUCK, f"{failures} runs in a row ended without finishing.{last}", task, run.id)
    approvals.lapse_if_due(tx, task)
    if turns.latest_on(tx, run.id):
        approvals.halt(tx, task, timed=ending == "stale")


def expire_if_due(tx: Tx, run: Run) -> bool:
    if not is_live(run) or not uptime.has_run_out(tx, run.lease_expires_at):
        return False
    why = "Nobody answered the question during the hold." if run.state == "held" else "The agent went silent."
    task = tx.get(Task, run.task_id)
    stop = _what_kept_its_runner_away(tx, run, task)
    works.stop_waiting(tx, run)
    give_back(tx, run, task, "stale", controls.why(tx, stop) if stop else why, counts=not stop)
    tx.keep_work_so_far()
    return True


def _what_kept_its_runner_away(tx: Tx, run: Run, task: Task) -> Control | None:
    """Under a pause or a limit, no runner may come back to a run whose question has been answered."""
    turn = turns.latest_on(tx, run.id)
    is_between_turns = run.state == "active" and turn is not None and turn.outcome == "asked"
    return controls.stops(tx).first(run.agent_id, task.project) if is_between_turns else None


def named_run(tx: Tx, args: AsHolder) -> Run:
    """The run that a call names, expired first if it is overdue."""
    run = tx.find(Run, args.run_id)
    if run is None:
        raise not_found("run", args.run_id, "Pass the runId that start_task gave you.")
    if args.id and tasks.find(tx, args.id).id != run.task_id:
        raise invalid("id", "is not the task of this runId", "Leave id out, or pass the run's own task.")
    expire_if_due(tx, run)
    return run


def has_token(run: Run, token: str) -> bool:
    return compare_digest(run.token_hash or "", digest(token))


def held_run(tx: Tx, args: AsHolder) -> Run:
    run = named_run(tx, args)
    if not (is_live(run) and has_token(run, args.lease_token)):
        raise lost(run)
    return run


def lost(run: Run | None, **details: Any) -> Refusal:
    if run is None or is_live(run):
        why = "This leaseToken holds no live run: it has lapsed, was replaced, or is mistyped."
    else:
        why = f"This run is {run.state}. {(run.end_reason or '')[:500]}".strip()
    return Refusal(
        "lease_lost",
        why,
        "Stop working on the task: someone else may have it now. To go on, call start_task without a leaseToken.",
        **details,
    )
