"""What a runner calls to get a turn. The server decides what each turn is, so a runner can be thin."""

from typing import Annotated, Literal

from pydantic import Field, PrivateAttr

from claimboard.board.basics.refusals import Refusal, invalid
from claimboard.board.basics.shapes import Id, Name, Output, Write
from claimboard.board.calls.operations import operation
from claimboard.board.calls.waiting import LONGEST_WAIT, Waits
from claimboard.board.code import verifying
from claimboard.board.code.batches import Landing
from claimboard.board.code.verifying import Verification
from claimboard.board.core import controls, projects, tasks, turns, works
from claimboard.board.delegation import threads, viewing
from claimboard.board.delegation.mailboxes import MessageView
from claimboard.board.delegation.viewing import ThreadView
from claimboard.board.loop.briefing import Claim
from claimboard.board.policy import rights
from claimboard.board.policy.roles import Who
from claimboard.board.runners import (
    abandoning,
    backing_off,
    job_turns,
    listening,
    mail_turns,
    task_turns,
    turn_leases,
)
from claimboard.board.runners.prospects import Interest
from claimboard.board.storage.tables.delegation import Thread, Turn
from claimboard.board.storage.transaction import Caller, Tx


class TurnView(Output):
    turn_id: str
    token: str = Field(description="For the command, and good until the turn ends. A job has none")
    kind: str
    thread_id: str | None
    attempt: int
    renew_every_seconds: float
    messages: list[MessageView]
    request: ThreadView | None = Field(
        description="With gathered results: the request that the output answers"
    )
    claim: Claim | None
    verification: Verification | None = None
    batch: Landing | None = None


def _view(
    tx: Tx, turn: Turn, token: str, messages: list[MessageView], claim: Claim | None = None
) -> TurnView:
    gathers = turn.kind == "reply" and turn.thread_id
    return TurnView(
        turn_id=turn.id,
        token=token,
        kind=turn.kind,
        thread_id=turn.thread_id or (messages[0].thread_id if messages else None),
        attempt=turn.attempt,
        renew_every_seconds=turn_leases.patience(tx) * 2 / 3,
        messages=messages,
        request=viewing.view(tx, tx.get(Thread, turn.thread_id)) if gathers else None,
        claim=claim,
    )


def _job_view(tx: Tx, turn: Turn, job: Verification | Landing) -> TurnView:
    view = _view(tx, turn, "", [])
    return view.model_copy(update={"verification" if turn.kind == "verify" else "batch": job})


Repository = Annotated[
    Name | None, Field(description="The project in claimboard.toml. Each turn then has a working tree")
]


class NextTurn(Waits):
    runner_id: Id
    running: list[Id] = Field([], max_length=1000, description="The turns that this runner has in hand")
    tasks: bool = False
    project: Name | None = None
    label: Name | None = None
    repository: Repository = None
    busy: list[Literal["command", "verify"]] = Field([], max_length=2, description="What it has no room for")
    _were_live: int = PrivateAttr(0)

    def has_gained_room(self, live: list[Turn]) -> bool:
        """One of its turns has ended during this call, so `busy` is out of date."""
        before, self._were_live = self._were_live, sum(turn.id in self.running for turn in live)
        return bool(self.busy) and self._were_live < before

    def interest(self, caller: Caller) -> Interest | None:
        is_free = self.tasks and "command" not in self.busy
        return Interest(caller.id, self.repository or self.project, self.label) if is_free else None


class Next(Output):
    turn: TurnView | None


@operation(Who.RUNNERS)
def next_turn(tx: Tx, args: NextTurn) -> Next:
    """For a runner: wait for the next turn. That is mail or, with tasks, an answer, an approval or a ready task.
    A project's runners first get its changes to verify and land.
    Turns that a dead runner left are handed out again. A runner whose turns keep failing is made to wait."""
    threads.expire_overdue(tx)
    listening.mark(tx, args.runner_id)
    listening.describe(tx, args.runner_id, args.repository or args.project, takes_tasks=args.tasks)
    live = turns.live(tx, tx.caller.id)
    if args.has_gained_room(live):
        return Next(turn=None)
    look_again = _take_up_abandoned(tx, args, live)
    project = projects.named(tx, args.repository)
    if project and rights.may_verify_and_land(tx.caller, projects.runner_ids(tx, project)):
        others = [turn for turn in turns.on_jobs_of(tx, project.id) if turn.agent_id != tx.caller.id]
        look_again = min(look_again, _take_up_abandoned(tx, args, others))
        if job := job_turns.begin_next(tx, project, args.runner_id, may_verify="verify" not in args.busy):
            return Next(turn=_job_view(tx, *job))
        look_again = min(look_again, verifying.seconds_until_a_retry(tx, project) or look_again)
    has_room = "command" not in args.busy
    if pause := backing_off.sit_out(tx, args.runner_id):
        look_again = min(look_again, pause)
    elif controls.stops(tx).first(tx.caller.id, args.repository or args.project):
        look_again = min(look_again, listening.keep_threads_open(tx))
    elif has_room and (mail := mail_turns.begin_next(tx, args.runner_id)):
        return Next(turn=_view(tx, *mail))
    elif has_room and args.tasks:
        try:
            claim = task_turns.claim_next(tx, args.repository or args.project, args.label)
            return Next(turn=_begin_on_task(tx, claim, args.repository, args.runner_id))
        except Refusal as refusal:  # Nothing is ready, people are behind, or the budget is spent.
            look_again = min(look_again, refusal.details.get("retry_after_seconds", look_again))
    if has_room and mail_turns.is_waiting(tx):
        look_again = min(look_again, listening.keep_threads_open(tx))
    args.wait(tx, look_again)
    return Next(turn=None)


def _take_up_abandoned(tx: Tx, args: NextTurn, live: list[Turn]) -> float:
    """Frees the turns of dead runners, and returns how soon another may be found dead.

    A silent runner is first only doubted, because it may have been the server that was away.
    """
    look_again: float = LONGEST_WAIT
    for turn in live:
        if not turn_leases.can_be_taken_up(turn) or turn.id in args.running:
            continue
        # Once the call has waited, its `running` may be out of date.
        is_its_own = (turn.agent_id, turn.runner_id) == (tx.caller.id, args.runner_id)
        never_arrived = is_its_own and not args.has_waited
        if never_arrived or (turn.doubted and turn.lapses_at <= tx.now):
            abandoning.abandon(tx, turn)
            continue
        if turn.lapses_at <= tx.now:
            tx.update(Turn, turn, doubted=True, lapses_at=tx.now + turn_leases.patience(tx))
        look_again = min(look_again, turn.lapses_at - tx.now)
    return look_again


class StartTurn(Write):
    id: Id | None = None
    project: Name | None = None
    label: Name | None = None
    repository: Repository = None
    verify: bool = Field(False, description="With id and repository: verify that task's change instead")


@operation(Who.RUNNERS)
def start_turn(tx: Tx, args: StartTurn) -> TurnView:
    """For a runner: claim one task as a turn, or be refused as by start_task."""
    abandoning.end_forgotten(tx)
    if args.verify:
        if not (args.id and args.repository):
            raise invalid("verify", "needs id and repository")
        return _job_view(tx, *job_turns.begin_verifying(tx, args.repository, args.id))
    if not args.id:
        claim = task_turns.claim_next(tx, args.repository or args.project, args.label)
        return _begin_on_task(tx, claim, args.repository)
    if args.repository and (task := tasks.find(tx, args.id)).project != args.repository:
        message = (
            f"{tasks.key(task)} is not in the project {args.repository}, to which this repository belongs."
        )
        raise Refusal(
            "not_claimable", message, "Give it that project, or run it elsewhere.", status=task.status
        )
    return _begin_on_task(tx, task_turns.claim_named(tx, args.id), args.repository)


def _begin_on_task(tx: Tx, claim: Claim, repository: str | None, runner_id: str | None = None) -> TurnView:
    turn, token = task_turns.begin(tx, claim, runner_id)
    if repository:
        works.expect(tx, projects.ensure(tx, repository).id, claim.task.id, claim.run_id, turn.id)
    return _view(tx, turn, token, messages=[], claim=claim)


class StopListening(Write):
    runner_id: Id


@operation(Who.RUNNERS)
def stop_listening(tx: Tx, args: StopListening) -> Output:
    """For a runner that is about to exit, so that agent_list says so at once. Its failures are forgotten."""
    listening.stop(tx, args.runner_id)
    return Output()
