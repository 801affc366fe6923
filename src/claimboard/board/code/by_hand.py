"""A person's own mend, and a revert. Both are verified and landed like any other change."""

from typing import Any

from pydantic import Field

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import Commit, Id, Output, Write, excerpt, parse
from claimboard.board.calls.operations import operation
from claimboard.board.core import changes, comments, projects, tasks
from claimboard.board.core.lifecycle import Cause
from claimboard.board.core.tasks import CLOSED
from claimboard.board.core.works import Branch
from claimboard.board.loop import leases, overrides, receipts
from claimboard.board.planning import creating
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.code import Change, Project
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx


class LandCommit(Write):
    id: Id
    commit: Commit
    branch: Branch | None = Field(
        None, description="Where you pushed it for the runners. It goes once it has landed"
    )


class Submitted(Output):
    task: tasks.Stub
    receipt_id: str


@operation(Who.PEOPLE)
def land_commit(tx: Tx, args: LandCommit) -> Submitted:
    """Finish a task with a commit of your own, such as a mend of an agent's branch. A runner verifies and lands it,
    with no review. It takes the place of any run, review or change that the task has."""
    task = tasks.find(tx, args.id)
    if task.status in CLOSED:
        raise Refusal(
            "not_open", f"{tasks.key(task)} is {task.status}.", "Reopen it first, or make a new task."
        )
    project = projects.named(tx, task.project)
    if project is None or not projects.runner_ids(tx, project):
        raise Refusal(
            "no_runners",
            f"{tasks.key(task)} is in no project that has runners.",
            "Give it the project of claimboard.toml. `claimboard init` names that project's runner.",
        )
    return _submit(
        tx,
        task,
        f"{tx.caller.name} finished the work.",
        project_id=project.id,
        head=args.commit,
        branch=args.branch,
    )


class RevertTask(Write):
    id: Id


@operation(Who.PEOPLE)
def revert_task(tx: Tx, args: RevertTask) -> Submitted:
    """Take a landed task's commit off the base again. The revert is a new task, which a runner verifies and lands.
    If it conflicts or fails, agents get it with feedback."""
    task = tasks.find(tx, args.id)
    key, change = tasks.key(task), changes.last_landed(tx, task.id)
    if change is None:
        raise Refusal("not_landed", f"{key} has landed nothing.", "To stop it from landing, drop it.")
    if earlier := reverted_by(tx, change):
        raise Refusal("already_reverted", f"{earlier} reverts {key} already.", "See how it stands.")
    what = f"Revert {change.landed_as}, the commit of {key}."
    new = {
        "title": excerpt(f"Revert {key}: {task.title}", 500),
        "description": what,
        "project": tx.get(Project, change.project_id).name,
        "priority": "urgent",
    }
    [created] = creating.create_tasks(tx, parse(creating.CreateTasks, {"tasks": [new]})).tasks
    comments.add(tx, task, f"{created.key} reverts this task's commit.")
    revert = tx.get(Task, created.id)
    return _submit(
        tx, revert, what, project_id=change.project_id, head=change.landed_as, reverts_id=change.id
    )


def reverted_by(tx: Tx, change: Change) -> str | None:
    """The key of the task that reverts it."""
    revert = tx.first(
        """SELECT t.number FROM changes c CROSS JOIN tasks t
           WHERE c.reverts_id = :id AND t.id = c.task_id AND t.status <> 'dropped' LIMIT 1""",
        id=change.id,
    )
    return tasks.key(revert) if revert else None


def _submit(tx: Tx, task: Task, outcome: str, **change: Any) -> Submitted:
    if task.status != "todo":
        overrides.move(tx, task, Cause.OFFER, f"{tx.caller.name} finished the task with a commit.")
    run, _ = leases.grant(tx, task, Cause.TAKE)
    receipt = receipts.complete_for_a_person(tx, run, task, outcome, **change)
    return Submitted(task=tasks.stub(task), receipt_id=receipt.id)
