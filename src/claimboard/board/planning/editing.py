"""Editing a task."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field
from pydantic.alias_generators import to_camel

from claimboard.board.basics.refusals import invalid
from claimboard.board.basics.shapes import AnyCase, Edit, Id, Line, Moment, Name, Output, Text, Words, as_list
from claimboard.board.calls.operations import operation
from claimboard.board.core import comments, events, indexing, tasks
from claimboard.board.core.lifecycle import BY_HAND
from claimboard.board.core.tasks import Priority, TaskView
from claimboard.board.delegation import mentions
from claimboard.board.loop import overrides, receipts
from claimboard.board.planning import creating, links
from claimboard.board.planning.creating import Checks, Labels, ReviewMinutes, TaskIds
from claimboard.board.policy import edits
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.tasks import Status, Task
from claimboard.board.storage.transaction import Tx

# A form or a command line cannot send null, so an empty string clears these fields too.
Clearable = BeforeValidator(lambda given: None if given == "" else given)
CLEARABLE = ("project", "due_at", "parent", "reserved_for")
NOT_COLUMNS = ("id", "idempotency_key", "clear", "comment", "status", "parent", "depends_on")
Cleared = Literal["project", "dueAt", "parent", "reservedFor", "description", "labels", "checks", "dependsOn"]


class UpdateTask(Edit):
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
    clear: Annotated[list[Cleared], BeforeValidator(as_list)] = []

    EMPTY = {"description": "", "labels": [], "checks": [], "depends_on": []}


class Updated(Output):
    task: TaskView


@operation(Who.ANYONE, tool=True)
def update_task(tx: Tx, args: UpdateTask) -> Updated:
    """Change a task's fields or add a comment. A list replaces the old one. To empty a field, name it in clear.
    To work on a task or finish it, use start_task and complete_task, not status."""
    task = tasks.find(tx, args.id)
    given = {name: value for name, value in args if value is not None}
    given |= {name: getattr(args, name) for name in CLEARABLE if name in args.model_fields_set}
    wanted = creating.columns(tx, {name: value for name, value in given.items() if name not in NOT_COLUMNS})
    changes = {name: value for name, value in wanted.items() if value != getattr(task, name)}

    parent = tasks.find(tx, args.parent, "parent") if args.parent else None
    reparented = "parent" in given and (parent.id if parent else None) != task.parent_id
    dependencies = tasks.find_all(tx, dict.fromkeys(args.depends_on or (), "dependsOn")).values()
    had = links.dependency_ids(tx, task)
    has = had if args.depends_on is None else {dependency.id for dependency in dependencies}
    status = args.status if args.status != task.status else None

    edits.require_to_edit(tx, task, status, changes, unblocks=bool(had - has), reparented=reparented)

    edited = [to_camel(name) for name in changes if name != "due_order"]
    if "project" in changes:
        tasks.count(tx, task.project, task.status, -1)
        tasks.count(tx, changes["project"], task.status, 1)
    if changes:
        tx.update(Task, task, **changes)
    if "needs_review" in changes and task.status == "verifying":
        receipts.foresee_review(tx, task)
    if reparented:
        edited.append("parent")
    if has != had:
        edited.append("dependsOn")
    if reparented or has != had:
        links.change(tx, task, (parent.id if parent else None) if reparented else task.parent_id, has)
    if edited:
        indexing.of_fields(tx, task.id)
        events.log(tx, "task.edited", task.id, key=tasks.key(task), fields=edited)
    if status and status not in BY_HAND:
        raise invalid("status", f"a task gets to {status} only by complete_task", "Set needsReview instead.")
    if status:
        overrides.move(tx, task, BY_HAND[status])
    if args.comment:
        comments.add(tx, task, args.comment)
        mentions.notify(tx, task, args.comment)
    return Updated(task=tasks.view(tx, task))
