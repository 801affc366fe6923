"""Editing a task, and what an agent may not edit its way around."""

import json
from typing import Annotated, Any

from pydantic import BeforeValidator, Field
from pydantic.alias_generators import to_camel

from claimboard.board.basics.refusals import Refusal, forbidden, invalid
from claimboard.board.basics.shapes import AnyCase, Id, Line, Moment, Name, Output, Text, Words, Write
from claimboard.board.calls.operations import Who, operation
from claimboard.board.core import comments, events, tasks
from claimboard.board.core.tasks import Priority, Status, TaskView
from claimboard.board.delegation import mentions
from claimboard.board.loop import overrides
from claimboard.board.planning import creating, links
from claimboard.board.planning.creating import Checks, Labels, ReviewMinutes, TaskIds
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

# Strict MCP clients cannot send null, so an empty string clears these fields too.
Clearable = BeforeValidator(lambda given: None if given == "" else given)
CLEARABLE = ("project", "due_at", "parent", "reserved_for")
NOT_COLUMNS = ("id", "idempotency_key", "comment", "status", "parent", "depends_on")


class UpdateTask(Write):
    id: Id
    comment: Words | None = None
    title: Line | None = None
    description: Text | None = None
    status: Annotated[Status | None, AnyCase] = None
    priority: Annotated[Priority | None, AnyCase] = None
    labels: Labels | None = None
    project: Annotated[Name | None, Clearable] = None
    due_at: Annotated[Moment | None, Clearable] = None
    parent: Annotated[Id | None, Clearable] = None
    reserved_for: Annotated[Id | None, Clearable] = None
    needs_review: bool | None = None
    review_minutes: ReviewMinutes | None = None
    checks: Checks | None = None
    depends_on: TaskIds | None = None
    position: float | None = Field(None, ge=-1e12, le=1e12)


class Updated(Output):
    task: TaskView


@operation(Who.ANYONE, tool=True)
def update_task(tx: Tx, args: UpdateTask) -> Updated:
    """Change a task's fields or add a comment. A list replaces the old one; "" clears a field. To work on a task
    or finish it, use start_task and complete_task, not status."""
    task = tasks.find(tx, args.id)
    given = {name: value for name, value in args if value is not None}
    given |= {name: getattr(args, name) for name in CLEARABLE if name in args.model_fields_set}
    wanted = creating.columns(tx, {name: value for name, value in given.items() if name not in NOT_COLUMNS})
    changes = {name: value for name, value in wanted.items() if value != getattr(task, name)}

    parent = tasks.find(tx, args.parent, "parent") if args.parent else None
    reparented = "parent" in given and (parent.id if parent else None) != task.parent_id
    dependencies = [tasks.find(tx, id, "dependsOn") for id in args.depends_on or ()]
    had = links.dependency_ids(tx, task)
    has = had if args.depends_on is None else {dependency.id for dependency in dependencies}
    status = args.status if args.status != task.status else None

    if not tx.caller.is_person:
        _guard_status(task, status)
        _guard_review(task, changes)
        _guard_persons_task(tx, task, changes, unblocks=bool(had - has), reparented=reparented)

    edited = [to_camel(name) for name in changes if name != "due_order"]
    if "project" in changes:
        tasks.count(tx, task.project, task.status, -1)
        tasks.count(tx, changes["project"], task.status, 1)
    if changes:
        tx.update(Task, task, **changes)
    if reparented:
        links.set_parent(tx, task, None)
        edited.append("parent")
    if has != had:
        links.set_dependencies(tx, task, dependencies)
        edited.append("dependsOn")
    if reparented and parent:  # After the dependencies, so that only the final links are checked for a cycle.
        links.set_parent(tx, task, parent)
    if edited:
        creating.index(tx, task)
        events.log(tx, "task.edited", task.id, key=tasks.key(task), fields=edited)
    if status in ("verifying", "review"):
        raise invalid("status", f"a task gets to {status} only by complete_task", "Set needsReview instead.")
    if status:
        overrides.set_status(tx, task, status)
    if args.comment:
        comments.add(tx, task, args.comment)
        mentions.notify(tx, task, args.comment)
    return Updated(task=tasks.view(tx, task))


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
