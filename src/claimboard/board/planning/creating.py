"""Creating tasks."""

import json
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from claimboard.board.basics.refusals import invalid
from claimboard.board.basics.shapes import (
    AnyCase,
    Id,
    Input,
    Line,
    Moment,
    Name,
    Output,
    Text,
    Write,
    as_list,
)
from claimboard.board.calls.operations import operation
from claimboard.board.core import events, members, ready_queue, tasks, words
from claimboard.board.core.check_kinds import Check
from claimboard.board.core.tasks import NO_DUE_DATE, PRIORITIES, Priority
from claimboard.board.delegation import placement
from claimboard.board.planning import links
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import new_uuid
from claimboard.board.storage.tables.tasks import Task, TaskLabel
from claimboard.board.storage.transaction import Tx

Labels = Annotated[
    list[Name],
    Field(max_length=50),
    BeforeValidator(as_list),
    AfterValidator(lambda names: [*dict.fromkeys(names)]),
]
Checks = Annotated[list[Check], Field(max_length=20)]
TaskIds = Annotated[list[Id], Field(max_length=200), BeforeValidator(as_list)]
ReviewMinutes = Annotated[float, Field(gt=0, le=1440)]


class NewTask(Input):
    title: Line
    description: Text = ""
    status: Annotated[Literal["todo", "backlog"], AnyCase] = "todo"
    priority: Annotated[Priority, AnyCase] = "normal"
    labels: Labels = []
    project: Name | None = None
    due_at: Moment | None = None
    parent: Id | None = None
    reserved_for: Id | None = None
    needs_review: bool = False
    review_minutes: ReviewMinutes = 4
    checks: Checks = []
    ref: Id | None = None
    depends_on: TaskIds = []


class CreateTasks(Write):
    tasks: list[NewTask] = Field(min_length=1, max_length=200)


class CreatedTask(Output):
    id: str
    key: str


class Created(Output):
    tasks: list[CreatedTask]


@operation(Who.ANYONE, tool=True)
def create_tasks(tx: Tx, args: CreateTasks) -> Created:
    """Add up to 200 tasks, all or none. dependsOn and parent take ids, keys, or the ref of a task in this call.
    A task waits for its dependencies and its subtasks. Checks are run on the receipt."""
    last = tx.value("SELECT max(number) FROM tasks WHERE workspace_id = :workspace") or 0
    created = [_insert(tx, new, last + 1 + at, f"tasks[{at}]") for at, new in enumerate(args.tasks)]
    by_ref: dict[str, Task] = {}
    for at, (new, task) in enumerate(zip(args.tasks, created, strict=True)):
        if new.ref and by_ref.setdefault(new.ref, task) is not task:
            raise invalid(f"tasks[{at}].ref", f"{new.ref!r} is used twice in this call")

    def resolve(reference: str, field: str) -> Task:
        return by_ref.get(reference) or tasks.find(tx, reference, field)

    for at, (new, task) in enumerate(zip(args.tasks, created, strict=True)):
        if new.depends_on:
            links.set_dependencies(tx, task, [resolve(id, f"tasks[{at}].dependsOn") for id in new.depends_on])
        if new.parent:
            parent = resolve(new.parent, f"tasks[{at}].parent")
            links.set_parent(tx, task, parent)
            if parent.project and not task.project:
                tx.update(Task, task, project=parent.project)
    for task in created:
        tasks.count(tx, task.project, task.status, 1)
        index(tx, task)
        events.log(tx, "task.created", task.id, key=tasks.key(task), title=task.title)
    placement.adopt(tx, created)
    return Created(tasks=[CreatedTask(id=task.id, key=tasks.key(task)) for task in created])


def index(tx: Tx, task: Task) -> None:
    """Brings the label, search and ready indexes into line with a task's fields."""
    tx.run("DELETE FROM task_labels WHERE task_id = :id", id=task.id)
    for label in json.loads(task.labels):
        tx.insert(TaskLabel, task_id=task.id, label=label, number=task.number, status=task.status)
    words.index(tx, task.id, words.of_task(task))
    ready_queue.refresh(tx, task.id)


def columns(tx: Tx, fields: dict[str, Any], within: str = "") -> dict[str, Any]:
    """Turns validated task fields into column values."""
    stored = dict(fields)
    if "priority" in fields:
        stored["priority"] = PRIORITIES.index(fields["priority"])
    if "due_at" in fields:
        stored["due_order"] = NO_DUE_DATE if fields["due_at"] is None else fields["due_at"]
    if "labels" in fields:
        stored["labels"] = json.dumps(fields["labels"])
    if "checks" in fields:
        stored["checks"] = json.dumps([check.model_dump(by_alias=True) for check in fields["checks"]])
    if fields.get("reserved_for"):
        stored["reserved_for"] = members.resolve(tx, fields["reserved_for"], f"{within}reservedFor").id
    return stored


def _insert(tx: Tx, new: NewTask, number: int, path: str) -> Task:
    fields = {name: value for name, value in new if name not in ("ref", "parent", "depends_on")}
    task: Task = tx.insert(
        Task,
        id=str(new_uuid()),
        number=number,
        position=number,
        created_by=tx.caller.id,
        made_by_person=tx.caller.is_person,
        moved_at=tx.now,
        **columns(tx, fields, f"{path}."),
    )
    return task
