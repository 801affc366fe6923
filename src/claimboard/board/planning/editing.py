"""Editing a task."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field
from pydantic.alias_generators import to_camel

from claimboard.board.basics.refusals import invalid
from claimboard.board.basics.shapes import AnyCase, Edit, Id, Line, Moment, Name, Output, Text, Words, as_list
from claimboard.board.calls.operations import operation
from claimboard.board.core import comments, controls, events, indexing, tasks
from claimboard.board.core.lifecycle import BY_HAND
from claimboard.board.core.tasks import Priority, TaskView
from claimboard.board.delegation import mentions
from claimboard.board.loop import overrides, routing
from claimboard.board.planning import creating, links, parking
from claimboard.board.planning.creating import Checks, Labels, ReviewMinutes, TaskIds
from claimboard.board.policy import choices, edits
from claimboard.board.policy.choices import Fields
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.tasks import Status, Task
from claimboard.board.storage.transaction import Tx

# A form or a command line cannot send null, so an empty string clears these fields too.
Clearable = BeforeValidator(lambda given: None if given == "" else given)
CLEARABLE = ("project", "due_at", "parent", "reserved_for")
NOT_FIELDS = ("id", "idempotency_key", "clear", "comment")
LINKS = {"parent", "depends_on"}
KEPT_IN_HISTORY = ("title", "description")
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
    sent_to: list[str] = Field([], description="The agents that a person's comment mentions, by name")
    hint: str | None = Field(None, description="Why a mention sent nothing")


@operation(Who.ANYONE, tool=True)
def update_task(tx: Tx, args: UpdateTask) -> Updated:
    """Change a task's fields or add a comment. A list replaces the old one. To empty a field, name it in clear.
    To work on a task or finish it, use start_task and complete_task, not status."""
    task = tasks.find(tx, args.id)
    if wanted := _wanted(tx, args):
        _edit(tx, task, wanted)
    named = mentions.read(tx, args.comment or "")
    if args.comment:
        comments.add(tx, task, args.comment, named.unsent)
        mentions.send(tx, task, args.comment, named)
    return Updated(
        task=tasks.view(tx, task), sent_to=[agent.name for agent in named.agents], hint=named.unsent
    )


def _wanted(tx: Tx, args: UpdateTask) -> Fields:
    given = {name: value for name, value in args if value is not None and name not in NOT_FIELDS}
    given |= {name: getattr(args, name) for name in CLEARABLE if name in args.model_fields_set}
    wanted = creating.columns(tx, given)
    if args.parent:
        wanted["parent"] = tasks.find(tx, args.parent, "parent").id
    if args.depends_on is not None:
        found = tasks.find_all(tx, dict.fromkeys(args.depends_on, "dependsOn"))
        wanted["depends_on"] = {dependency.id for dependency in found.values()}
    return wanted


def _edit(tx: Tx, task: Task, wanted: Fields) -> None:
    before = choices.fields_of(tx, task)
    changes = {name: value for name, value in wanted.items() if value != before[name]}
    # Alone, so that a script that writes back all that it read ends no run.
    if wanted == {"status": "doing"} and tx.caller.is_person and task.assignee_id != tx.caller.id:
        changes = dict(wanted)
    edits.require_to_edit(tx, task, before, changes)
    if "project" in changes:
        edits.require_to_leave_project(tx, controls.over(tx, None, task.project))
    choices.record(tx, task, choices.stated(wanted) | choices.changed(before, changes))
    watched = parking.watch_edit(tx, task, changes)

    status = changes.pop("status", None)
    if status and status not in BY_HAND:
        raise invalid("status", f"a task gets to {status} only by complete_task", "Set needsReview instead.")
    if "review_minutes" in (wanted if tx.caller.is_person else changes):
        tx.update(Task, task, estimated_by_person=tx.caller.is_person)
    if changes:
        _write(tx, task, before, changes)
    if status:
        parking.withdraw(tx, task)
        overrides.set_status(tx, task, status)
    parking.report(tx, watched)


def _write(tx: Tx, task: Task, before: Fields, changes: Fields) -> None:
    if "project" in changes:
        tasks.count(tx, (task.project, task.status, -1), (changes["project"], task.status, 1))
    if columns := {name: value for name, value in changes.items() if name not in LINKS}:
        tx.update(Task, task, **columns)
    if "needs_review" in changes and task.status == "verifying":
        routing.foresee_review(tx, task)
    if changes.keys() & LINKS:
        after = before | changes
        enclosed = links.change(tx, task, after["parent"], after["depends_on"])
        edits.require_to_enclose(tx, enclosed)
    indexing.of_fields(tx, task.id)
    events.log(
        tx,
        "task.edited",
        task.id,
        key=tasks.key(task),
        fields=[to_camel(name) for name in changes if name != "due_order"],
        replaced={name: before[name] for name in KEPT_IN_HISTORY if name in changes and before[name]} or None,
    )
