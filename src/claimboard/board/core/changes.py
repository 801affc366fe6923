"""A receipt's change to a repository: finding it, showing it, and putting it into a queue or taking it out.

code/ has the rules by which runners verify and land it.
"""

import json
from typing import Any

from pydantic import Field

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import Output
from claimboard.board.core import events, projects, tasks, turns, works
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.claims import Receipt, Run
from claimboard.board.storage.tables.code import Batch, Change, Project
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

# A push takes seconds. This long after it was allowed, a runner that never reported no longer holds the task.
LONGEST_PUSH_SECONDS = 1200
NO_COMMIT = "It names no commit."


class ChangeView(Output):
    state: str
    base: str | None
    head: str
    branch: str | None
    files: list[str] = Field(description="The first 100 paths. get_diff has more")
    file_count: int
    test_files: int = Field(0, description="How many of the files are tests, by their paths")
    edits_config: bool = Field(False, description="It changes claimboard.toml")
    landed_as: str | None


def view(change: Change | None) -> ChangeView | None:
    if change is None or change.head is None:
        return None
    return ChangeView(**vars(change), files=json.loads(change.paths))


def of_receipt(tx: Tx, receipt_id: str | None) -> Change | None:
    statement = "SELECT * FROM changes WHERE receipt_id = :id AND workspace_id = :workspace"
    change: Change | None = tx.first(statement, id=receipt_id) if receipt_id else None
    return change


def last_landed(tx: Tx, task_id: str) -> Change | None:
    statement = "SELECT * FROM changes WHERE task_id = :id AND state = 'landed' ORDER BY id DESC LIMIT 1"
    change: Change | None = tx.first(statement, id=task_id)
    return change


def plan(tx: Tx, run: Run, task: Task, commit: str | None) -> dict[str, Any] | None:
    """The change that a receipt would have: whatever its turn leaves, or else the commit that it names."""
    if work := works.in_hand(tx, run):
        return {"project_id": work.project_id, "state": "expected"}
    project = projects.named(tx, task.project)
    if project is None or not projects.runner_ids(tx, project):
        return None
    if commit is None:
        return {"project_id": project.id, "state": "empty", "why_review": NO_COMMIT}
    return {"project_id": project.id, "state": "unverified", "head": commit}


def add(tx: Tx, receipt: Receipt, **fields: Any) -> Change:
    change: Change = tx.insert(
        Change,
        id=new_id("chg"),
        task_id=receipt.task_id,
        run_id=receipt.run_id,
        receipt_id=receipt.id,
        waiting_at=tx.now,
        **fields,
    )
    if change.state == "unverified":
        projects.tell(tx, change.project_id, "unverified")
    return change


def queue(tx: Tx, change: Change, **fields: Any) -> None:
    tx.update(Change, change, state="queued", waiting_at=tx.now, suspected=False, passed_over=False, **fields)
    events.log(tx, "change.queued", change.task_id, change.run_id, receipt_id=change.receipt_id)
    # It may be the one that mends the base.
    tx.update(Project, tx.get(Project, change.project_id), retry_at=None)
    projects.tell(tx, change.project_id, "queued")


def withdraw(tx: Tx, task: Task) -> None:
    """Takes a task's change from the runners, because somebody is moving the task."""
    change = of_receipt(tx, task.receipt_id) if task.status in ("verifying", "landing") else None
    if change is None:
        return
    if change.pushing and tx.now < (change.cleared_at or 0) + LONGEST_PUSH_SECONDS:
        raise Refusal(
            "being_pushed",
            f"{tasks.key(task)} is being pushed to the base, and may be there already.",
            "Look again in a moment. Once it has landed, you can revert it.",
        )
    batch = open_batch(tx, change.project_id)
    job_id = batch.id if batch and change.id in json.loads(batch.change_ids) else change.id
    if turn := turns.on_job(tx, job_id):
        turns.end(tx, turn, "withdrawn")
    if change.state in ("verified", "queued"):  # If the task is restored, a person can accept it afresh.
        tx.update(Change, change, state="verified", accepted_by=None, step_approved=False)
    elif change.state in ("expected", "unverified"):
        tx.update(Change, change, state="withdrawn")
    projects.tell(tx, change.project_id, "withdrawn")


def verify_after_all(tx: Tx, change: Change) -> None:
    tx.update(Change, change, state="unverified", waiting_at=tx.now)
    projects.tell(tx, change.project_id, "unverified")


def open_batch(tx: Tx, project_id: str) -> Batch | None:
    statement = "SELECT * FROM batches WHERE project_id = :id AND ended_at IS NULL"
    batch: Batch | None = tx.first(statement, id=project_id)
    return batch
