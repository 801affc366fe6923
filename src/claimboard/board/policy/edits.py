"""What an agent may not edit its way around. People may edit anything."""

import json
from collections.abc import Iterator

from pydantic.alias_generators import to_camel

from claimboard.board.basics.refusals import Refusal, forbidden
from claimboard.board.policy import choices
from claimboard.board.policy.choices import Fields
from claimboard.board.policy.roles import Who, is_among
from claimboard.board.storage.tables.spend import Control
from claimboard.board.storage.tables.tasks import Status, Task
from claimboard.board.storage.transaction import Tx


def require_to_edit(tx: Tx, task: Task, before: Fields, changes: Fields) -> None:
    """`changes` holds only what would differ from the task as it is."""
    if changes and not is_among(tx.caller, Who.PEOPLE):
        _guard_status(task, changes.get("status"))
        _guard_review(task, changes)
        _guard_choices(tx, task, before, changes)
        _guard_links(tx, task, before, changes)
        _guard_landing(tx, task, changes)


def require_to_enclose(tx: Tx, awaited_by: dict[str, set[str]]) -> None:
    """These dependencies have come under the tasks that have them, so they hold back no other subtask now."""
    if not is_among(tx.caller, Who.PEOPLE):
        for waiter, awaited in awaited_by.items():
            if choices.stated({"depends_on": awaited}) & choices.of(tx, tx.get(Task, waiter)):
                raise _only_a_person("move a dependency that a person set under the task that waits for it")


def require_to_leave_project(tx: Tx, over_the_task: list[Control]) -> None:
    if any(control.project for control in over_the_task) and not is_among(tx.caller, Who.PEOPLE):
        raise _only_a_person("move a task out of a project that is paused or has a spend limit")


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


def _guard_landing(tx: Tx, task: Task, changes: Fields) -> None:
    """Outside such a project, a receipt alone makes a task done."""
    has_runners = """SELECT 1 FROM projects p CROSS JOIN project_runners r
                     WHERE p.workspace_id = :workspace AND p.name = :name AND r.project_id = p.id LIMIT 1"""
    if "project" in changes and task.project and tx.value(has_runners, name=task.project):
        raise _only_a_person("move a task out of a project whose changes are verified and landed")


def _guard_choices(tx: Tx, task: Task, before: Fields, changes: Fields) -> None:
    if undone := choices.changed(before, changes) & choices.of(tx, task):
        raise _only_a_person(f"change what a person set in {to_camel(choices.field_of(min(undone)))}")
    if changes.get("status") == "dropped" and choices.is_peoples(tx, task):
        raise _only_a_person("drop a task that a person made or edited")


def _guard_links(tx: Tx, task: Task, before: Fields, changes: Fields) -> None:
    if task.made_by_person and not before["depends_on"] <= changes.get("depends_on", before["depends_on"]):
        raise _only_a_person("remove from dependsOn on a task that a person made")
    if "parent" in changes and task.parent_id:
        kept = {each.id for each in _upwards_from(tx, changes["parent"])} - {task.parent_id}
        left = (each for each in _upwards_from(tx, task.parent_id) if each.id not in kept)
        if task.made_by_person or any(choices.is_peoples(tx, each) for each in left):
            raise _only_a_person(
                "detach a subtask that a person made, or from a task that a person made or edited"
            )


def _upwards_from(tx: Tx, id: str | None) -> Iterator[Task]:
    while id:
        yield (task := tx.get(Task, id))
        id = task.parent_id
