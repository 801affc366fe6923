"""What an agent may not edit its way around. People may edit anything."""

import json

from pydantic.alias_generators import to_camel

from claimboard.board.basics.refusals import Refusal, forbidden
from claimboard.board.policy import choices
from claimboard.board.policy.choices import Fields
from claimboard.board.policy.roles import Who, is_among
from claimboard.board.storage.tables.tasks import Status, Task
from claimboard.board.storage.transaction import Tx


def require_to_edit(tx: Tx, task: Task, before: Fields, changes: Fields) -> None:
    """`changes` holds only what would differ from the task as it is."""
    if changes and not is_among(tx.caller, Who.PEOPLE):
        _guard_status(task, changes.get("status"))
        _guard_review(task, changes)
        _guard_choices(tx, task, before, changes)
        _guard_links(tx, task, before, changes)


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
    if task.made_by_person and status == "todo":
        raise _only_a_person("promote a task that a person made")


def _guard_review(task: Task, changes: Fields) -> None:
    if changes.get("needs_review") is False:
        raise _only_a_person("clear needsReview")
    if changes.get("review_minutes", task.review_minutes) < task.review_minutes:
        raise _only_a_person("lower reviewMinutes")
    kept = json.loads(changes.get("checks", task.checks))
    if any(check not in kept for check in json.loads(task.checks)):
        raise _only_a_person("remove or change checks")


def _guard_choices(tx: Tx, task: Task, before: Fields, changes: Fields) -> None:
    if undone := choices.changed(before, changes) & choices.of(tx, task):
        raise _only_a_person(f"change what a person set in {to_camel(choices.field_of(min(undone)))}")
    if changes.get("status") == "dropped" and choices.is_peoples(tx, task):
        raise _only_a_person("drop a task that a person made or edited")


def _guard_links(tx: Tx, task: Task, before: Fields, changes: Fields) -> None:
    if task.made_by_person and not before["depends_on"] <= changes.get("depends_on", before["depends_on"]):
        raise _only_a_person("remove from dependsOn on a task that a person made")
    leaves_its_parent = "parent" in changes and task.parent_id
    if leaves_its_parent and (task.made_by_person or choices.is_peoples(tx, tx.get(Task, task.parent_id))):
        raise _only_a_person("detach a subtask that a person made, or whose parent a person made or edited")
