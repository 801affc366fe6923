"""get_diff: a task's change, as a runner saw it when it verified it."""

import json

from pydantic import Field

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import Id, Input, Output
from claimboard.board.calls.operations import operation
from claimboard.board.code.verifying import ChangedFile
from claimboard.board.core import changes, tasks
from claimboard.board.core.changes import ChangeView
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.code import Change, Diff
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx


class GetDiff(Input):
    id: Id
    receipt_id: Id | None = Field(None, description="For an earlier change than the task's latest")


class FileView(Output, ChangedFile):
    pass


class DiffView(Output):
    key: str
    receipt_id: str
    change: ChangeView | None
    files: list[FileView] = Field(description="The first 1,000")
    patch: str = Field(description="Whole files, up to 400,000 characters")
    since_patch: str | None = Field(description="What changed since the change that a person last reviewed")


@operation(Who.ANYONE)
def get_diff(tx: Tx, args: GetDiff) -> DiffView:
    """The files and the patch of a task's latest change. It has them once a runner has verified it."""
    task = tasks.find(tx, args.id)
    change = find(tx, task, args.receipt_id)
    diff = tx.get(Diff, change.id)
    return DiffView(
        key=tasks.key(task),
        receipt_id=change.receipt_id,
        change=changes.view(change),
        files=json.loads(diff.files),
        patch=diff.patch,
        since_patch=diff.since_patch,
    )


def latest(tx: Tx, task: Task, receipt_id: str | None = None) -> Change | None:
    change: Change | None = tx.first(
        f"""SELECT * FROM changes WHERE task_id = :id AND base IS NOT NULL
              {"AND receipt_id = :receipt" if receipt_id else ""} ORDER BY id DESC LIMIT 1""",
        id=task.id,
        receipt=receipt_id,
    )
    return change


def find(tx: Tx, task: Task, receipt_id: str | None) -> Change:
    if change := latest(tx, task, receipt_id):
        return change
    message = f"{tasks.key(task)} has no such change. It is {task.status}."
    raise Refusal("not_found", message, "A task has a diff once a runner has verified its commit.")
