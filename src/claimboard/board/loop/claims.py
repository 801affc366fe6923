"""Claiming a task, keeping it, and giving it back. leases.py has the lease itself."""

import math

from claimboard.board.basics.refusals import Refusal, invalid
from claimboard.board.basics.shapes import Id, Name, Output, Text, Time, Words, Write, as_time
from claimboard.board.calls.operations import operation
from claimboard.board.core import (
    attention,
    budget,
    comments,
    controls,
    events,
    indexing,
    presence,
    readiness,
    ready_queue,
    tasks,
    turns,
    uptime,
)
from claimboard.board.core.comments import CommentView
from claimboard.board.core.readiness import Taker
from claimboard.board.loop import approvals, briefing, leases, overspending, questions
from claimboard.board.loop.briefing import Claim
from claimboard.board.loop.leases import AsHolder
from claimboard.board.loop.questions import QuestionView
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import digest, new_secret
from claimboard.board.storage.tables.claims import IS_LIVE, Run
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

MOST_EXPIRED_AT_ONCE = 20
MOST_TRIED_PAST_THE_LIMIT = 50


class StartTask(Write):
    id: Id | None = None
    project: Name | None = None
    label: Name | None = None
    lease_token: Id | None = None
    resume: bool = False


@operation(Who.ANYONE, tool=True)
def start_task(tx: Tx, args: StartTask) -> Claim:
    """Claim a task before any work on it. Omit id to take the best ready one. Keep runId and leaseToken, and read
    the answers, approval and reworkNote that come with it. To return to your run pass id and leaseToken, or
    resume if you lost the token."""
    return start(tx, args, by_runner=tx.caller.is_turn)


def start(tx: Tx, args: StartTask, *, by_runner: bool) -> Claim:
    """A runner's claim is paid for from the budget of the task's tree, if it has one."""
    if args.id:
        return _start_named(tx, _settled(tx, tasks.find(tx, args.id)), args, by_runner)
    if args.lease_token:
        return _start_named(tx, _settled(tx, _task_held_by(tx, args.lease_token)), args, by_runner)
    if args.resume:
        raise invalid("id", "is needed with resume", "get_my_work lists the tasks that you hold.")
    return _claim(tx, _best_ready(tx, args, by_runner), by_runner)


def _start_named(tx: Tx, task: Task, args: StartTask, by_runner: bool) -> Claim:
    run = leases.live_run(tx, task)
    if args.lease_token and run and leases.has_token(run, args.lease_token):
        leases.renew(tx, run, "return")
        return _hand_out_again(tx, task, run, args.lease_token)
    if run and run.agent_id == tx.caller.id and (args.resume or questions.was_answered(tx, run)):
        return _resume(tx, task, run, by_runner)
    if args.lease_token and not args.resume:
        raise leases.lost(run)
    if run or task.status == "doing":
        raise _already_claimed(tx, task, run)
    if refusal := _why_not(tx, task, Taker(attention.measure(tx), by_runner)):
        raise refusal
    return _claim(tx, task, by_runner)


def _claim(tx: Tx, task: Task, by_runner: bool) -> Claim:
    if by_runner:
        budget.spend_on_claim(tx, task)
    elif task.made_by_person:
        presence.leave_turn(tx)
    run, token = leases.grant(tx, task)
    return briefing.of(tx, task, run, token)


def _hand_out_again(tx: Tx, task: Task, run: Run, token: str) -> Claim:
    approvals.mark_begun(tx, task.id)
    return briefing.of(tx, task, run, token)


def _settled(tx: Tx, task: Task) -> Task:
    """The task once its overdue lease or approval has ended, which stands even if the call is refused."""
    run = leases.live_run(tx, task) if task.status == "doing" else None
    if (run and leases.expire_if_due(tx, run)) or approvals.lapse_if_due(tx, task):
        tx.keep_work_so_far()
        return tx.get(Task, task.id)
    return task


def _task_held_by(tx: Tx, token: str) -> Task:
    run = tx.first(f"SELECT * FROM runs WHERE token_hash = :hash AND {IS_LIVE}", hash=digest(token))
    if run is None or run.workspace_id != tx.workspace_id:
        raise leases.lost(None)
    return tx.get(Task, run.task_id)


def _best_ready(tx: Tx, args: StartTask, by_runner: bool) -> Task:
    overdue: list[Run] = tx.all(
        f"""SELECT * FROM runs WHERE workspace_id = :workspace AND {IS_LIVE} AND lease_expires_at <= :now
            ORDER BY lease_expires_at LIMIT {MOST_EXPIRED_AT_ONCE}"""
    )
    for run in overdue:
        leases.expire_if_due(tx, run)
    stopped = controls.require_running(tx, args.project).projects
    taker = Taker(attention.measure(tx), by_runner, takes_any=True)
    if taker.load.full:
        for task in ready_queue.past_the_limit(tx, MOST_TRIED_PAST_THE_LIMIT, args.project, args.label):
            if not _why_not(tx, task, taker):
                return task
        raise attention.refusal(taker.load)
    passed_over = set()
    while best := ready_queue.best(
        tx, "t.*", 1, args.project, args.label, for_runner=by_runner, but_for=stopped
    ):
        task = _settled(tx, best[0])
        if not _why_not(tx, task, taker):
            return task
        if task.id in passed_over:
            indexing.require_caught_up(tx)
            raise AssertionError("the queue offers a task that the rule refuses")
        passed_over.add(task.id)
    if stopped and (
        waiting := ready_queue.best(tx, "t.*", 1, args.project, args.label, for_runner=by_runner)
    ):
        raise controls.stopping(tx, waiting[0])
    raise _nothing_ready(tx, args)


def _nothing_ready(tx: Tx, args: StartTask) -> Refusal:
    refusal = Refusal(
        "nothing_ready",
        "No task is ready for you"
        + (" within that project or label." if args.project or args.label else "."),
        "Stop, or call get_my_work later. get_board_state shows what is blocked or taken.",
    )
    if offered_at := ready_queue.next_offer_at(tx, args.project, args.label):
        refusal.details["retry_after_seconds"] = math.ceil(offered_at - tx.now)
    return refusal


def _why_not(tx: Tx, task: Task, taker: Taker) -> Refusal | None:
    """What stops only runners is put to people, and out of the way, so that no runner meets it twice."""
    refusal = readiness.why_not(tx, task, taker)
    if refusal and refusal.code == readiness.HALF_DONE:
        approvals.halt(tx, task)
        tx.keep_work_so_far()
    if refusal and refusal.code == controls.SPEND_LIMIT and "task_id" in refusal.details:
        overspending.halt_if_over(tx, task, tx.caller.id)
        tx.keep_work_so_far()
    if refusal and refusal.code == budget.EXHAUSTED:
        tree = budget.tree_of(tx, task)
        budget.tell_people(tx, tree)
        ready_queue.set_aside(tx, tree.id, aside=True)
        tx.keep_work_so_far()
    return refusal


def _resume(tx: Tx, task: Task, run: Run, by_runner: bool) -> Claim:
    """Gives the run a new token, unless another window of the same agent seems to be at work on it."""
    if _seconds_until_resumable(tx, run):
        raise _already_claimed(tx, task, run)
    turns.lose_run(tx, run.id)
    return reissue(tx, task, run, to_runner=by_runner and not _is_of_this_turn(tx, run))


def _is_of_this_turn(tx: Tx, run: Run) -> bool:
    return tx.caller.is_turn and turns.of_caller(tx).run_id == run.id


def reissue(tx: Tx, task: Task, run: Run, *, to_runner: bool) -> Claim:
    """The run with a new token, which ends the old one. A runner's new command would repeat an approved step."""
    if to_runner:
        controls.require_running(tx, task.project)
        overspending.halt_if_over(tx, task, tx.caller.id)
        if task.status != "doing":
            tx.keep_work_so_far()
            raise controls.overspent(tx, task)
    if to_runner and approvals.standing(tx, task):
        leases.give_back(tx, run, task, "released", "A runner came for the run during the approved step.")
        approvals.halt(tx, task)
        tx.keep_work_so_far()
        raise readiness.has_a_begun_step(tx, task)
    token = new_secret("lease")
    leases.renew(tx, run, "resume", token_hash=digest(token))
    events.log(tx, "run.resumed", task.id, run.id)
    return _hand_out_again(tx, task, run, token)


def _seconds_until_resumable(tx: Tx, run: Run) -> int:
    wait = tx.settings.lease_seconds / 2 - uptime.silent_for(tx, run.last_heard_at)
    return 0 if run.silent_since_asking else max(math.ceil(wait), 0)


def _without_its_token(tx: Tx, run: Run, wait: int) -> str:
    """What to do for an agent that holds a run. Nothing tells whether it is this conversation's."""
    if _is_of_this_turn(tx, run):
        return (
            f"Your runner renews your lease, so work on. Your runId is {run.id}, and your leaseToken is in the "
            "environment variable CLAIMBOARD_LEASE_TOKEN."
        )
    when = f"In {wait} s and no sooner," if wait else "Now"
    return (
        f"If you began this task and lost your leaseToken, your lease stands for {run.lease_expires_at - tx.now:.0f} s "
        f"more, so work on. {when} call start_task with its id and resume: true, for a new token. "
        "If you did not begin it, another process of yours holds it: do not duplicate the work."
    )


def _already_claimed(tx: Tx, task: Task, run: Run | None) -> Refusal:
    mine = task.assignee_id == tx.caller.id
    holder = tx.name_of(task.assignee_id)
    hint = "Do not duplicate the work. Call start_task without an id to take another task."
    details: dict[str, object] = {}
    if mine and run:
        if wait := _seconds_until_resumable(tx, run):
            details["retry_after_seconds"] = wait
        hint = _without_its_token(tx, run, wait)
    if run:
        age = round(tx.now - run.last_heard_at, 1)
        details |= {"last_heartbeat_age_seconds": age, "lease_expires_at": as_time(run.lease_expires_at)}
    return Refusal(
        "already_claimed",
        f"{tasks.key(task)} is held by {holder}.",
        hint,
        holder={"id": task.assignee_id, "name": holder},
        held_by_you=mine,
        **details,
    )


class ReportProgress(AsHolder):
    note: Text | None = None
    relayed_answer: Words | None = None


class Progress(Output):
    lease_expires_at: Time
    answers: list[QuestionView]
    comments: list[CommentView]
    mail: int


@operation(Who.ANYONE, tool=True)
def report_progress(tx: Tx, args: ReportProgress) -> Progress:
    """Renew your lease: call at least every renewEverySeconds, or the task goes back to the pool. Returns new
    answers, comments and a count of mail. If the person answered your question in chat, pass their words as
    relayedAnswer."""
    run = leases.held_run(tx, args)
    if args.relayed_answer:
        questions.relay(tx, run, args.relayed_answer)
    unseen = comments.unseen(tx, run)
    seen = unseen[-1].id if unseen else run.seen_comment_id
    leases.renew(tx, run, "progress", last_note=args.note or run.last_note, seen_comment_id=seen)
    if args.note:
        events.log(tx, "run.progressed", run.task_id, run.id, note=args.note)
    return Progress(
        lease_expires_at=run.lease_expires_at,
        answers=questions.collect(tx, run.task_id) if run.holds else [],
        comments=[comments.view(tx, comment) for comment in unseen],
        mail=presence.count_new_mail(tx),
    )


class ReleaseTask(AsHolder):
    reason: Text | None = None


class Released(Output):
    status: str
    task: tasks.Stub


@operation(Who.ANYONE, tool=True)
def release_task(tx: Tx, args: ReleaseTask) -> Released:
    """Give back a task that you will not finish. Say in reason what the next run should know."""
    run = leases.held_run(tx, args)
    task = tx.get(Task, run.task_id)
    leases.release(tx, run, task, args.reason)
    return Released(status=task.status, task=tasks.stub(task))
