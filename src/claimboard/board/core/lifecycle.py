"""A task's lifecycle: every way in which its status can change, and the one function that changes it.

docs/lifecycle.md is made from this table (`make docs`), and the property test walks it.
"""

import json
from enum import Enum
from typing import Any

from claimboard.board.core import events, indexing, ready_queue, tasks
from claimboard.board.core.readiness import HOLDING_BACK
from claimboard.board.core.tasks import CLOSED
from claimboard.board.storage.tables.tasks import STATUSES, Status, Task
from claimboard.board.storage.transaction import Tx

ANY = " ".join(STATUSES)


class Cause(Enum):
    """Each row has the statuses that it moves a task from, the status that it leads to, and what it means."""

    CLAIM = "todo", "doing", "An agent claims the task."
    GIVE_BACK = "doing", "todo", "The run is released, or its lease runs out."
    GET_STUCK = "doing", "review", "The fifth run in a row ends without finishing."
    OVERSPEND = "todo doing", "review", "The task has cost as much as a task may."
    START_CHECKS = "doing", "verifying", "The run ends with a receipt that has checks, or a change to verify."
    FINISH = "doing verifying", "done", "The receipt gives no reason for a review."
    AWAIT_SUBTASKS = "doing verifying", "todo", "The receipt would finish a task that has open subtasks."
    NEED_REVIEW = "doing verifying", "review", "The receipt needs a person."
    ACCEPT = "review", "done", "A person accepts work that has nothing to land."
    APPROVE = "review done", "todo", "A person approves the next step, in a review or a proposal."
    QUEUE = "verifying review", "landing", "A verified change needs no review, or a person accepts it."
    LAND = "landing", "done", "The change is on the base."
    LAND_AND_GO_ON = (
        "landing",
        "todo",
        "The change is on the base, and an approved step or a subtask is left.",
    )
    RETURN = "verifying landing", "todo", "The change fails or conflicts, and goes back with feedback."
    KEEP_RETURNING = "verifying landing", "review", "That happens for the fifth time."
    REWORK = "review done", "todo", "A person answers a review or a proposal by sending the work back."
    LAPSE = "todo", "done", "An approval lapses unused, and nothing else holds the task up."
    LAPSE_MIDWAY = "backlog todo", "review", "An approval lapses after a run began its step."
    HALT_MIDWAY = "todo", "review", "An approved step may be half done, and a runner would repeat it."
    RESTORE_CHANGE = "dropped", "verifying", "A person restores a task whose change was not yet verified."
    RESTORE_REVIEW = "dropped", "review", "A person restores a task whose work was handed in, or was stuck."
    RESTORE_PROPOSAL = "dropped", "done", "A person restores a finished task whose proposal was waiting."
    TAKE_OVER = "doing", "doing", "A person takes the task from an agent or from another person."
    PARK = ANY, "backlog", "Somebody moves the task to the backlog."
    OFFER = ANY, "todo", "Somebody offers the task to agents, or the person who had it is removed."
    TAKE = ANY, "doing", "A person takes the task, with no lease."
    MARK_DONE = ANY, "done", "A person marks the task as done."
    DROP = ANY, "dropped", "Somebody drops the task."

    def __init__(self, sources: str, target: Status, meaning: str) -> None:
        self.sources = [status for status in sources.split() if status != target or sources != ANY]
        self.target = target
        self.meaning = meaning
        self.is_by_hand = sources == ANY


BY_HAND = {cause.target: cause for cause in Cause if cause.is_by_hand}


class IllegalMove(Exception):
    """A rule asked for a move that the table does not have. That is a fault of the rule, never of the caller."""


def move(tx: Tx, task: Task, cause: Cause, *, timed: bool = False, **changes: Any) -> None:
    """Changes a task's status, with all that follows from it: counts, the log, and what is now ready."""
    before, status = task.status, cause.target
    if before not in cause.sources:
        raise IllegalMove(f"{cause.name} does not move a task that is {before}")
    if status in ("backlog", "todo"):
        changes["assignee_id"] = None
    tx.update_guarded(Task, task, status=status, moved_at=tx.now, **changes)
    tasks.count(tx, (task.project, before, -1), (task.project, status, 1))
    if status == "done":
        _count_as_finished(tx)
    if json.loads(task.labels):
        tx.run("UPDATE task_labels SET status = :status WHERE task_id = :id", id=task.id, status=status)
    facts = {"key": tasks.key(task), "before": before, "status": status, "cause": cause.name.lower()}
    events.log(tx, "task.moved", task.id, timed=timed, **facts)
    if "todo" in (before, status):
        ready_queue.refresh(tx, task.id)
    if task.parent_id and (before in CLOSED) != (status in CLOSED):
        ready_queue.refresh(tx, task.parent_id)
    if "done" in (before, status):
        indexing.of_dependents(tx, task.id)
    if (before in HOLDING_BACK) != (status in HOLDING_BACK):
        indexing.of_subtasks(tx, task.id)


def _count_as_finished(tx: Tx) -> None:
    tx.run(
        """INSERT INTO finished_counts (workspace_id, hour, total) VALUES (:workspace, :hour, 1)
           ON CONFLICT (workspace_id, hour) DO UPDATE SET total = finished_counts.total + 1""",
        hour=int(tx.now // 3600),
    )
