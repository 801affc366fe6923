"""Creating tasks."""

import json
from collections import Counter
from types import SimpleNamespace
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field
from pydantic_core import to_json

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
from claimboard.board.core import events, indexing, members, ready_queue, tasks
from claimboard.board.core.check_kinds import Check
from claimboard.board.core.tasks import NO_DUE_DATE, PRIORITIES, Priority
from claimboard.board.delegation import placement
from claimboard.board.planning import cycles, links, parking
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import new_uuid
from claimboard.board.storage.tables.tasks import REVIEW_MINUTES, Task
from claimboard.board.storage.transaction import Tx

MOST_DEPENDENCIES = 1_000
MOST_BYTES = 2**20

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
    priority: Annotated[Priority | None, AnyCase] = None
    labels: Labels = []
    project: Name | None = None
    due_at: Moment | None = None
    parent: Id | None = None
    reserved_for: Id | None = None
    needs_review: bool = False
    review_minutes: ReviewMinutes = REVIEW_MINUTES
    checks: Checks = []
    ref: Id | None = None
    depends_on: TaskIds = []


def _within_one_write(new: list[NewTask]) -> list[NewTask]:
    if sum(len(task.depends_on) for task in new) > MOST_DEPENDENCIES:
        raise ValueError(
            f"may have {MOST_DEPENDENCIES:,} dependencies in all; add the tasks in several calls"
        )
    if len(to_json(new)) > MOST_BYTES:
        raise ValueError(f"may have {MOST_BYTES >> 20} MiB in all; add the tasks in several calls")
    return new


class CreateTasks(Write):
    tasks: Annotated[list[NewTask], Field(min_length=1, max_length=200), AfterValidator(_within_one_write)]


class CreatedTask(Output):
    id: str
    key: str


class Created(Output):
    tasks: list[CreatedTask]


@operation(Who.ANYONE, tool=True)
def create_tasks(tx: Tx, args: CreateTasks) -> Created:
    """Add up to 200 tasks, all or none. dependsOn and parent take ids, keys, or the ref of a task in this call.
    A task waits for its subtasks, its dependencies and its ancestors'. Checks are run on the receipt."""
    last = tx.value("SELECT max(number) FROM tasks WHERE workspace_id = :workspace") or 0
    created = [_row(tx, new, last + 1 + at, f"tasks[{at}]") for at, new in enumerate(args.tasks)]
    pairs = list(zip(args.tasks, created, strict=True))
    named = _named(tx, pairs)
    parents = {task.id: named[new.parent].id if new.parent else None for new, task in pairs}
    lineage = links.parents_from(tx, {id for id in parents.values() if id}) | parents
    depth = {id: len(links.require_room(lineage, id, f"tasks[{at}].parent")) for at, id in enumerate(parents)}
    from_the_top = sorted(pairs, key=lambda pair: depth[pair[1].id])
    for new, task in from_the_top:
        if new.parent:
            _put_under(named[new.parent], task, new)
    may_be_parked = any(new.status == "backlog" or new.depends_on for new in args.tasks)
    watched = parking.watch_parents(tx, [*filter(None, parents.values())] if may_be_parked else [])
    insert(tx, [vars(task) for _, task in from_the_top])
    dependencies = {(task.id, named[id].id) for new, task in pairs for id in new.depends_on}
    links.insert_dependencies(tx, dependencies, parents)
    cycles.refuse(tx, dependencies)  # New subtasks alone close no cycle.
    for task in created:
        events.log(tx, "task.created", task.id, key=tasks.key(task), title=task.title)
    placement.adopt(tx, created)
    ready_queue.withdraw(tx, *filter(None, parents.values()))
    indexing.of_fields(tx, *parents)
    parking.report(tx, watched)
    return Created(tasks=[CreatedTask(id=task.id, key=tasks.key(task)) for task in created])


def insert(tx: Tx, rows: list[dict[str, Any]]) -> None:
    """Adds tasks, and counts them."""
    tx.insert_many(Task, rows)
    totals = Counter((row["project"], row["status"]) for row in rows)
    tasks.count(tx, *((project, status, total) for (project, status), total in totals.items()))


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


def _row(tx: Tx, new: NewTask, number: int, path: str) -> Any:
    fields = {name: value for name, value in new if name not in ("ref", "parent", "depends_on")}
    return SimpleNamespace(
        id=str(new_uuid()),
        number=number,
        position=number,
        parent_id=None,
        created_by=tx.caller.id,
        made_by_person=tx.caller.is_person,
        moved_at=tx.now,
        **columns(tx, fields | {"priority": new.priority or "normal"}, f"{path}."),
    )


def _named(tx: Tx, pairs: list[tuple[NewTask, Task]]) -> dict[str, Task]:
    """The task that each parent and dependency names: a new one, by its ref or its key, or else an older one."""
    by_ref: dict[str, Task] = {}
    fields: dict[str, str] = {}
    for at, (new, task) in enumerate(pairs):
        if new.ref and by_ref.setdefault(new.ref, task) is not task:
            raise invalid(f"tasks[{at}].ref", f"{new.ref!r} is used twice in this call")
        fields |= dict.fromkeys(new.depends_on, f"tasks[{at}].dependsOn")
        if new.parent:
            fields[new.parent] = f"tasks[{at}].parent"
    others = {reference: field for reference, field in fields.items() if reference not in by_ref}
    return tasks.find_all(tx, others, unwritten=[task for _, task in pairs]) | by_ref


def _put_under(parent: Task, task: Task, new: NewTask) -> None:
    task.parent_id = parent.id
    task.project = task.project or parent.project
    if new.priority is None:
        task.priority = parent.priority
