"""list_runners: where each runner is, what it is doing, and if nothing, why."""

from typing import Literal

from pydantic import Field

from claimboard.board.basics.shapes import Id, Input, Output, Time
from claimboard.board.calls.operations import operation
from claimboard.board.core import attention, controls, tasks
from claimboard.board.core.attention import Attention
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.code import Change
from claimboard.board.storage.tables.delegation import Runner, Turn
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

MOST_RUNNERS = 200
State = Literal["working", "paused", "over_budget", "waiting", "inbox_full", "nothing_ready"]


class TurnInHand(Output):
    kind: str
    key: str | None = Field(description="Of its task")
    title: str | None
    thread_id: str | None
    started_at: Time


class RunnerView(Output):
    runner_id: str
    machine: str
    agent_id: str
    agent_name: str | None
    project: str | None
    state: State
    why: str | None = Field(description="Why it starts nothing")
    until: Time | None
    turns: list[TurnInHand]


class ListRunners(Input):
    agent_id: Id | None = None


class Runners(Output):
    runners: list[RunnerView]


@operation(Who.PEOPLE)
def list_runners(tx: Tx, args: ListRunners) -> Runners:
    """The first 200 runners that are listening: each one's machine, its turns, and why it is idle."""
    rows: list[Runner] = tx.all(
        f"""SELECT * FROM runners WHERE workspace_id = :workspace AND listening_until > :now
              {"AND agent_id = :agent" if args.agent_id else ""} ORDER BY agent_id, id LIMIT {MOST_RUNNERS}""",
        agent=args.agent_id,
    )
    stops, load = controls.stops(tx), attention.measure(tx)
    return Runners(runners=[_view(tx, runner, stops, load) for runner in rows])


def _view(tx: Tx, runner: Runner, stops: controls.Stops, load: Attention) -> RunnerView:
    live: list[Turn] = tx.all(
        "SELECT * FROM turns WHERE agent_id = :agent AND ended_at IS NULL AND runner_id = :id ORDER BY id",
        agent=runner.agent_id,
        id=runner.id,
    )
    state, why, until = _why_idle(tx, runner, stops, load)
    return RunnerView(
        runner_id=runner.id,
        machine=runner.id.rpartition("-")[0]
        or runner.id,  # A runner's id is its host's name and a random part.
        agent_id=runner.agent_id,
        agent_name=tx.name_of(runner.agent_id),
        project=runner.project,
        state="working" if live else state,
        why=None if live and state == "nothing_ready" else why,
        until=until,
        turns=[_in_hand(tx, turn) for turn in live],
    )


def _why_idle(
    tx: Tx, runner: Runner, stops: controls.Stops, load: Attention
) -> tuple[State, str | None, float | None]:
    if control := stops.first(runner.agent_id, runner.project):
        return controls.state(tx, control)
    if runner.resumes_at > tx.now:
        return "waiting", runner.trouble, runner.resumes_at
    if not runner.takes_tasks:
        return "nothing_ready", "It has no mail, and takes no tasks.", None
    if load.full:
        return "inbox_full", "The Inbox is full, so no new task starts.", None
    others = [controls.why(tx, each) for each in stops.controls if each.project and not runner.project]
    return "nothing_ready", " ".join(["No task is ready for it.", *others[:3]]), None


def _in_hand(tx: Tx, turn: Turn) -> TurnInHand:
    task_id = tx.value("SELECT task_id FROM runs WHERE id = :id", id=turn.run_id)
    if turn.kind == "verify":
        task_id = tx.get(Change, turn.job_id).task_id
    task = tx.get(Task, task_id) if task_id else None
    return TurnInHand(
        kind=turn.kind,
        key=tasks.key(task) if task else None,
        title=task.title if task else None,
        thread_id=turn.thread_id,
        started_at=turn.created_at,
    )
