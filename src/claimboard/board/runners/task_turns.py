"""A runner's turn on a task: which task, keeping its lease, and turning the command's end into a receipt."""

from contextlib import suppress
from typing import Any

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import parse
from claimboard.board.core import comments, ready_queue, tasks, turns
from claimboard.board.loop import approvals, claims, leases, receipts
from claimboard.board.loop.briefing import Claim
from claimboard.board.loop.claims import StartTask
from claimboard.board.loop.receipts import CompleteTask
from claimboard.board.runners import turn_leases
from claimboard.board.storage.ids import new_secret
from claimboard.board.storage.tables.claims import IS_LIVE, Run
from claimboard.board.storage.tables.delegation import TreeTask, Turn
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

MOST_TRIED = 50
RENEWALS_PER_LEASE = 20
IS_BETWEEN_TURNS = "(SELECT ended_at FROM turns WHERE run_id = runs.id ORDER BY id DESC LIMIT 1) IS NOT NULL"
NO_OUTPUT = "The command finished, and printed nothing."


def claim_next(tx: Tx, project: str | None, label: str | None) -> Claim:
    """Work that a person has answered or approved comes before new work. Raises as start_task does."""
    left_by_a_turn: list[Run] = tx.all(
        f"SELECT * FROM runs WHERE agent_id = :me AND {IS_LIVE} AND {IS_BETWEEN_TURNS} ORDER BY id"
    )
    for run in left_by_a_turn:
        if _waits_for_a_turn(tx, run) and ready_queue.is_within(
            task := tx.get(Task, run.task_id), project, label
        ):
            with suppress(Refusal):
                return claims.reissue(tx, task, run, to_runner=True)
    answered: list[Task] = tx.all(
        f"""SELECT t.* FROM questions q CROSS JOIN tasks t
            WHERE q.asked_by = :me AND NOT q.collected AND q.state = 'answered' AND t.id = q.task_id
              AND t.status = 'todo' ORDER BY q.id LIMIT {MOST_TRIED}"""
    )
    approved = [task for task, _ in approvals.unexpired(tx, MOST_TRIED, tx.caller.id)]
    for task in answered + approved:
        if ready_queue.is_within(task, project, label):
            with suppress(Refusal):
                return _claim(tx, id=task.id)
    return _claim(tx, project=project, label=label)


def claim_named(tx: Tx, reference: str) -> Claim:
    task = tasks.find(tx, reference)
    run = leases.live_run(tx, task)
    if run and run.agent_id == tx.caller.id and _waits_for_a_turn(tx, run):
        return claims.reissue(tx, task, run, to_runner=True)
    return _claim(tx, id=task.id)


def _claim(tx: Tx, **which: str | None) -> Claim:
    return claims.start(tx, StartTask.model_validate(which), by_runner=True)


def _waits_for_a_turn(tx: Tx, run: Run) -> bool:
    """Its question has been answered, or its runner died."""
    last = turns.latest_on(tx, run.id) if run.state == "active" else None
    if last is None or not (last.stop == "taken_over" or (last.outcome == "asked" and not last.stop)):
        return False
    return not leases.expire_if_due(tx, run)


def begin(tx: Tx, claim: Claim, runner_id: str | None) -> tuple[Turn, str]:
    """A return to a run stays in the tree that the run was in."""
    last = turns.latest_on(tx, claim.run_id)
    origin = last or tx.find(TreeTask, claim.task.id)
    return turn_leases.begin(
        tx,
        kind="task",
        runner_id=runner_id,
        run_id=claim.run_id,
        log_id=claim.run_id,
        attempt=last.attempt + 1 if last and last.stop == "taken_over" else 1,
        tree_id=origin.tree_id if origin else None,
        depth=origin.depth if origin else 1,
    )


def renew(tx: Tx, turn: Turn) -> None:
    """Unlike report_progress, this leaves answers and comments for the command to collect."""
    run = _run_of(tx, turn)
    is_due = tx.now - run.last_heard_at >= tx.settings.lease_seconds / RENEWALS_PER_LEASE
    if run.state in ("stale", "cancelled"):
        turns.end(tx, turn, "lease_lost")
    elif run.state == "active" and is_due:
        leases.renew(tx, run, "progress")


def is_held(tx: Tx, turn: Turn) -> bool:
    return bool(turn.run_id) and tx.get(Run, turn.run_id).state == "held"


def abandon(tx: Tx, turn: Turn) -> None:
    """Leaves a dead runner's run for the next, unless it has an approved step or keeps being the death of runners."""
    turns.end(tx, turn, "taken_over", again=True)
    if not leases.is_live(run := _run_of(tx, turn)):
        return
    task = tx.get(Task, run.task_id)
    if approvals.standing(tx, task):
        leases.give_back(tx, run, task, "released", "Its runner died during the approved step.")
    elif turn.attempt >= turn_leases.MOST_TRIES:
        leases.give_back(tx, run, task, "released", f"Its runner died {turn.attempt} times.")


def end(tx: Tx, turn: Turn, ending: str, output: str, artifacts: list[Any], *, unconfirmed: bool) -> str:
    """Returns the `outcome` that end_turn reports."""
    run = _run_of(tx, turn)
    was_live = turn.ended_at is None
    if was_live:
        turns.end(tx, turn)
    if was_live and run.state in ("completed", "released"):
        return "closed"
    if not (was_live and leases.is_live(run)):
        if ending == "finished" and output.strip():
            with suppress(Refusal):  # It says that the lease is lost, and keeps the receipt as a late one.
                receipts.complete_task(tx, _receipt(run, output, artifacts))
        return "lease_lost"
    task = tx.get(Task, run.task_id)
    if ending != "finished":
        reason = output.strip() or turn_leases.ENDINGS[ending]
        if ending in turn_leases.BLAMELESS:
            leases.give_back(tx, run, task, "released", reason, counts=False)
        else:
            leases.release(tx, run, task, reason)
        return "released"
    if tx.value("SELECT 1 FROM questions WHERE task_id = :id AND NOT collected LIMIT 1", id=run.task_id):
        if output.strip():
            comments.add(tx, task, output)
        if approvals.standing(tx, task):  # The turn on the answer would repeat the step.
            leases.give_back(tx, run, task, "released", "It asked a question during the approved step.")
        tx.wake(tx.workspace_id)  # The answer may be there already.
        return "asked"
    receipt = _receipt(run, output if output.strip() else NO_OUTPUT, artifacts)
    receipts.complete_turn(tx, run, task, receipt, unconfirmed=unconfirmed)
    return "completed"


def _receipt(run: Run, outcome: str, artifacts: list[Any]) -> CompleteTask:
    """Its token holds nothing: the turn is what proves that the run is the runner's."""
    receipt = {"runId": run.id, "leaseToken": new_secret("lease"), "outcome": outcome, "artifacts": artifacts}
    return parse(CompleteTask, receipt)


def _run_of(tx: Tx, turn: Turn) -> Run:
    run = tx.get(Run, turn.run_id)
    leases.expire_if_due(tx, run)
    return run
