"""Handing a runner a change to verify or a batch to land, and taking what it reports of those and of its work."""

from pydantic import Field

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import Commit, Id, Output, Write
from claimboard.board.calls.operations import operation
from claimboard.board.code import batches, verifying
from claimboard.board.code.batches import Landing, ReportLanding
from claimboard.board.code.verifying import ReportVerification, Verification
from claimboard.board.core import controls, inbox, projects, tasks, turns, works
from claimboard.board.policy import rights
from claimboard.board.policy.roles import Who
from claimboard.board.runners import turn_leases
from claimboard.board.storage.tables.code import Batch, Change, Project
from claimboard.board.storage.tables.delegation import Turn
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

Job = tuple[Turn, Verification | Landing]
LEASE_LOST = "lease_lost"


def begin_next(tx: Tx, project: Project, runner_id: str, *, may_verify: bool) -> Job | None:
    if projects.pause_of(tx, project, tx.caller.id):
        return None
    if batch := batches.waiting(tx, project):
        landing = batches.fill(tx, project, batch)
        return _begin(tx, project, "land", batch.id, runner_id), landing
    if may_verify and (change := verifying.next_change(tx, project)):
        return _begin(tx, project, "verify", change.id, runner_id), verifying.job(tx, change)
    return None


def begin_verifying(tx: Tx, name: str, reference: str) -> Job:
    project, task = projects.ensure(tx, name), tasks.find(tx, reference)
    rights.require_to_verify_and_land(tx.caller, projects.runner_ids(tx, project), name)
    if pause := projects.pause_of(tx, project, tx.caller.id):
        raise controls.refusal(tx, pause)
    if change := verifying.next_change(tx, project, task):
        return _begin(tx, project, "verify", change.id, None), verifying.job(tx, change)
    message = f"{tasks.key(task)} is {task.status}, and has no change that waits for a runner."
    raise Refusal("nothing_ready", message, "There is nothing left to do.")


def _begin(tx: Tx, project: Project, kind: str, job_id: str, runner_id: str | None) -> Turn:
    """Its token is given to nobody, so the job's commands have none."""
    turn, _ = turn_leases.begin(tx, kind=kind, project_id=project.id, job_id=job_id, runner_id=runner_id)
    projects.tell(tx, project.id, "trying" if kind == "land" else "verifying")
    return turn


class Reported(Output):
    outcome: str


@operation(Who.RUNNERS)
def report_verification(tx: Tx, args: ReportVerification) -> Reported:
    """For a runner: end a verify turn with its result, and the change's diff. The outcome is the task's status."""
    turn = turn_leases.own(tx, args.turn_id, "verify")
    if turn.ended_at is None:
        change = tx.get(Change, turn.job_id)
        turns.end(tx, turn)
        verifying.report(tx, change, args)
        tx.update(Turn, turn, outcome=tx.get(Task, change.task_id).status)
    return Reported(outcome=turn.outcome or LEASE_LOST)


class ClearLanding(Write):
    turn_id: Id
    tip: Commit = Field(description="The commit from which the base is to move")


class Clearance(Output):
    go: bool
    safe_seconds: float = Field(0, description="The push must begin within this long of sending the call")


@operation(Who.RUNNERS)
def clear_landing(tx: Tx, args: ClearLanding) -> Clearance:
    """For a runner: ask just before pushing a batch. With go, nobody can move its tasks until report_landing."""
    turn = turn_leases.own(tx, args.turn_id, "land")
    if turn.ended_at is not None:
        return Clearance(go=False)
    turn_leases.renew(tx, turn)
    batches.clear(tx, tx.get(Batch, turn.job_id), args.tip)
    return Clearance(go=True, safe_seconds=turn_leases.safe_seconds(tx, turn))


@operation(Who.RUNNERS)
def report_landing(tx: Tx, args: ReportLanding) -> Reported:
    """For a runner: end a land turn. What is on the base is recorded even if the turn has been lost."""
    turn = turn_leases.own(tx, args.turn_id, "land")
    if not rights.may_verify_and_land(tx.caller, projects.runner_ids(tx, tx.get(Project, turn.project_id))):
        return Reported(outcome=turn.outcome or LEASE_LOST)  # If it did push, the next landing finds that.
    batches.record_landed(tx, str(turn.project_id), args.landed)
    if turn.ended_at is None:
        batch = tx.get(Batch, turn.job_id)
        turns.end(tx, turn)
        batches.report(tx, batch, args)
        tx.update(Turn, turn, outcome=batch.outcome)
    elif args.landed:
        projects.tell(tx, str(turn.project_id), "batch landed")
    return Reported(outcome=turn.outcome or LEASE_LOST)


class ReportWork(Write):
    turn_id: Id
    work: works.Pushed | None = Field(None, description="null if the tree holds nothing that the base lacks")


@operation(Who.RUNNERS)
def report_work(tx: Tx, args: ReportWork) -> Output:
    """For a runner that was killed: say where it has since pushed what a turn left."""
    take_work(tx, turn_leases.own(tx, args.turn_id), args.work)
    return Output()


def take_work(tx: Tx, turn: Turn, pushed: works.Pushed | None) -> None:
    if work := works.of_turn(tx, turn.id):
        verifying.take_work(tx, work, pushed)
        tx.wake(turn.agent_id)  # Its runner has room again.


def give_up_work(tx: Tx, turn: Turn) -> None:
    if work := works.of_turn(tx, turn.id):
        verifying.give_up_work(tx, work)


def note_trouble(tx: Tx, turn: Turn, trouble: str) -> None:
    """The runner keeps the turn while it cannot push, so that nobody does the work again."""
    tx.update(Turn, turn, troubled_at=turn.troubled_at or tx.now)
    if not turn.noticed and tx.now >= (turn.troubled_at or 0) + tx.settings.lease_seconds:
        work = works.of_turn(tx, turn.id)
        headline = (
            f"The runner of {tx.caller.name} cannot push a turn's work. It has the work, and keeps trying."
        )
        inbox.notice_with_quote(tx, headline, trouble, tx.get(Task, work.task_id) if work else None)
        tx.update(Turn, turn, noticed=True)
