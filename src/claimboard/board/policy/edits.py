"""What an agent may not edit its way around. People may edit anything."""

import json
from typing import Any

from pydantic.alias_generators import to_camel

from claimboard.board.basics.refusals import Refusal, forbidden
from claimboard.board.policy.roles import Who, is_among
from claimboard.board.storage.tables.tasks import Status, Task
from claimboard.board.storage.transaction import Tx


def require_to_edit(
    tx: Tx, task: Task, status: Status | None, changes: dict[str, Any], *, unblocks: bool, reparented: bool
) -> None:
    """`status` and `changes` hold only what would differ from the task as it is."""
    if not is_among(tx.caller, Who.PEOPLE):
        _guard_status(task, status)
        _guard_review(task, changes)
        _guard_persons_task(tx, task, changes, unblocks=unblocks, reparented=reparented)


def _only_a_person(what: str) -> Refusal:
    return forbidden(
        f"Only a person may {what}.", "Say what you would change in a comment, or use request_input."
    )


def _guard_status(task: Task, status: Status | None) -> None:
    if status is None:
        return
    if task.status == "dropped":
        raise _only_a_person("restore a dropped task")
    if not {task.status, status} <= {"backlog", "todo", "dropped"}:
        raise forbidden(
            f"An agent may not move a task from {task.status} to {status} by editing it.",
            "Use start_task, complete_task or release_task.",
        )
    if status == "dropped" and task.rework_note is not None:
        raise _only_a_person("drop a task that was sent back for rework")
    if task.made_by_person and status != "backlog":
        raise _only_a_person(f"{'drop' if status == 'dropped' else 'promote'} a task that a person made")


def _guard_review(task: Task, changes: dict[str, Any]) -> None:
    if changes.get("needs_review") is False:
        raise _only_a_person("clear needsReview")
    if changes.get("review_minutes", task.review_minutes) < task.review_minutes:
        raise _only_a_person("lower reviewMinutes")
    kept = json.loads(changes.get("checks", task.checks))
    if any(check not in kept for check in json.loads(task.checks)):
        raise _only_a_person("remove or change checks")


def _guard_persons_task(
    tx: Tx, task: Task, changes: dict[str, Any], *, unblocks: bool, reparented: bool
) -> None:
    if task.made_by_person:
        for name in ("title", "description", "reserved_for"):
            if name in changes:
                raise _only_a_person(f"change the {to_camel(name)} of a task that a person made")
        if unblocks:
            raise _only_a_person("remove from dependsOn on a task that a person made")
    if reparented and task.parent_id and (task.made_by_person or tx.get(Task, task.parent_id).made_by_person):
        raise _only_a_person("take a subtask away from its parent, where a person made either")
