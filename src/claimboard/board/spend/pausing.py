"""Pausing and resuming the workspace, a project or an agent."""

from pydantic import Field

from claimboard.board.calls.operations import operation
from claimboard.board.code import jobs
from claimboard.board.core import controls, events, projects, turns
from claimboard.board.loop import leases
from claimboard.board.policy.roles import Who
from claimboard.board.runners import mail_turns
from claimboard.board.spend import scopes
from claimboard.board.spend.scopes import ControlView, Scoped
from claimboard.board.storage.tables.claims import Run
from claimboard.board.storage.tables.code import Project
from claimboard.board.storage.tables.delegation import Turn
from claimboard.board.storage.tables.spend import Control
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx


class PauseWork(Scoped):
    now: bool = Field(False, description="Also stop the turns that are running. Their work is kept")


class Paused(ControlView):
    stopped_turns: int


@operation(Who.PEOPLE)
def pause_work(tx: Tx, args: PauseWork) -> Paused:
    """Start no more work in the workspace, in a project or by an agent, until resume_work. Mail waits, and so do
    verifying and landing. Running turns finish, unless now is true."""
    control = scopes.control_of(tx, args)
    if control.paused_at is None:
        tx.update(Control, control, paused_at=tx.now, paused_by=tx.caller.id)
        events.log(tx, "work.paused", project=control.project, agent_id=control.agent_id)
    live = (
        tx.all("SELECT * FROM turns WHERE ended_at IS NULL AND workspace_id = :workspace") if args.now else []
    )
    stopped = [turn for turn in live if _is_under(tx, turn, control)]
    for turn in stopped:
        _stop(tx, turn)
    return Paused(**dict(_save(tx, control)), stopped_turns=len(stopped))


@operation(Who.PEOPLE)
def resume_work(tx: Tx, args: Scoped) -> ControlView:
    """End a pause. One on the workspace, and one on a project or an agent, are each ended by themselves."""
    control = scopes.control_of(tx, args)
    if control.paused_at is not None:
        tx.update(Control, control, paused_at=None, paused_by=None)
        events.log(tx, "work.resumed", project=control.project, agent_id=control.agent_id)
    shown = _save(tx, control)
    if other := controls.stops(tx).first(control.agent_id, control.project):
        shown.stops_work = controls.why(tx, other)
    return shown


def _save(tx: Tx, control: Control) -> ControlView:
    """The time for which changes wait under a pause causes no notice."""
    if control.agent_id is None:
        for project in tx.all("SELECT * FROM projects WHERE workspace_id = :workspace"):
            if controls.covers(control, None, project.name):
                projects.tell(tx, project.id, "pause", waited_from=tx.now)
    return scopes.save(tx, control)


def _is_under(tx: Tx, turn: Turn, control: Control) -> bool:
    return any(controls.covers(control, turn.agent_id, project) for project in _projects_of(tx, turn))


def _projects_of(tx: Tx, turn: Turn) -> list[str | None]:
    """A turn on mail is in its runner's project, and in that of the task from which its tree began."""
    if turn.run_id:
        return [tx.get(Task, tx.get(Run, turn.run_id).task_id).project]
    if turn.project_id:
        return [tx.get(Project, turn.project_id).name]
    of_runner = "SELECT project FROM runners WHERE agent_id = :agent AND id = :id"
    of_tree = "SELECT project FROM tasks WHERE id = (SELECT task_id FROM trees WHERE id = :id)"
    return [tx.value(of_runner, agent=turn.agent_id, id=turn.runner_id), tx.value(of_tree, id=turn.tree_id)]


def _stop(tx: Tx, turn: Turn) -> None:
    """As when its runner is stopped: the work goes back, and no attempt is counted."""
    if turn.job_id:
        jobs.give_up(tx, turn, controls.PAUSED)
    elif turn.run_id:
        turns.end(tx, turn, controls.PAUSED)
        if leases.is_live(run := tx.get(Run, turn.run_id)):
            why = f"{tx.caller.name} paused the work."
            leases.give_back(tx, run, tx.get(Task, run.task_id), "released", why, counts=False)
    else:
        mail_turns.end(tx, turn, "stopped", "")
        tx.update(Turn, turn, stop=controls.PAUSED)
        tx.wake(turn.id)
