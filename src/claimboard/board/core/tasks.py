"""Finding a task, counting it and showing it."""

import json
import re
from collections.abc import Sequence
from typing import Any, Literal, get_args

from claimboard.board.basics.refusals import Refusal, not_found
from claimboard.board.basics.shapes import Output, Time
from claimboard.board.core.check_kinds import Check
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

Priority = Literal["urgent", "high", "normal", "low"]
PRIORITIES: tuple[Priority, ...] = get_args(Priority)
CLOSED = ("done", "dropped")
NOT_HANDED_IN = ("backlog", "todo", "doing", "dropped")
MOST_NAMED = 10
NO_DUE_DATE = 1e12
KEY = re.compile("(?:t-)?([0-9]{1,9})")
# What a card needs, so that lists do not read descriptions.
CARD_COLUMNS = "t.id, t.number, t.title, t.status, t.priority, t.project, t.due_at, t.assignee_id"


def key(task: Task) -> str:
    return f"T-{task.number}"


def some_keys(many: list[Task]) -> str:
    more = f" and {len(many) - MOST_NAMED} more" if len(many) > MOST_NAMED else ""
    return ", ".join(key(task) for task in many[:MOST_NAMED]) + more


def lookup(tx: Tx, reference: str) -> Task | None:
    """The task with this id, key or number, in any letter case."""
    if match := KEY.fullmatch(reference.lower()):
        task: Task | None = tx.first(
            "SELECT * FROM tasks WHERE workspace_id = :workspace AND number = :number", number=int(match[1])
        )
        return task
    return tx.find(Task, reference.lower())


def find(tx: Tx, reference: str, field: str = "id") -> Task:
    task = lookup(tx, reference)
    if task is None:
        raise _not_found(reference, field)
    return task


def find_all(tx: Tx, fields: dict[str, str], unwritten: Sequence[Task] = ()) -> dict[str, Task]:
    """The card of the task that each reference names. `fields` says where each reference was given."""
    if not fields:
        return {}
    numbers = {each: int(match[1]) for each in fields if (match := KEY.fullmatch(each.lower()))}
    rows = tx.all(
        f"""SELECT {CARD_COLUMNS}, workspace_id FROM tasks t WHERE workspace_id = :workspace AND number IN :numbers
            UNION ALL SELECT {CARD_COLUMNS}, workspace_id FROM tasks t WHERE id IN :ids""",
        numbers=list(numbers.values()),
        ids=[each.lower() for each in fields if each not in numbers],
    )
    ours = [*unwritten, *(row for row in rows if row.workspace_id == tx.workspace_id)]
    named = {name: task for task in ours for name in (task.id, task.number)}
    found = {}
    for reference, field in fields.items():
        if (name := numbers.get(reference, reference.lower())) not in named:
            raise _not_found(reference, field)
        found[reference] = named[name]
    return found


def _not_found(reference: str, field: str) -> Refusal:
    refusal = not_found(
        "task", reference, f"Pass a task's id or key (like T-42) as {field}; search finds them."
    )
    refusal.details["field"] = field
    return refusal


def count(tx: Tx, *changes: tuple[str | None, str, int]) -> None:
    """Each is a project, a status, and how many tasks that pair has gained."""
    tx.run_many(
        """INSERT INTO task_counts (workspace_id, project, status, total)
           VALUES (:workspace, :project, :status, :change)
           ON CONFLICT (workspace_id, project, status) DO UPDATE SET total = task_counts.total + excluded.total""",
        [
            {"project": project or "", "status": status, "change": change}
            for project, status, change in changes
        ],
    )


class Stub(Output):
    id: str
    key: str
    title: str
    status: str


class Card(Stub):
    priority: Priority
    project: str | None
    due_at: Time | None
    assignee: str | None
    assignee_name: str | None


class TaskView(Card):
    description: str
    labels: list[str]
    parent: str | None
    depends_on: list[Stub]
    reserved_for: str | None
    needs_review: bool
    review_minutes: float
    checks: list[Check]
    position: float
    created_by: str
    created_at: Time
    source_url: str | None = None


def stub_fields(task: Task) -> dict[str, Any]:
    return {"id": task.id, "key": key(task), "title": task.title, "status": task.status}


def card_fields(tx: Tx, task: Task) -> dict[str, Any]:
    return stub_fields(task) | {
        "priority": PRIORITIES[task.priority],
        "project": task.project,
        "due_at": task.due_at,
        "assignee": task.assignee_id,
        "assignee_name": tx.name_of(task.assignee_id),
    }


def stub(task: Task) -> Stub:
    return Stub(**stub_fields(task))


def card(tx: Tx, task: Task) -> Card:
    return Card(**card_fields(tx, task))


def dependencies(tx: Tx, task: Task) -> list[Task]:
    return tx.all(
        f"""SELECT {CARD_COLUMNS} FROM dependencies d JOIN tasks t ON t.id = d.depends_on_id
            WHERE d.task_id = :id ORDER BY t.number""",
        id=task.id,
    )


def view(tx: Tx, task: Task) -> TaskView:
    return TaskView(
        **card_fields(tx, task),
        description=task.description,
        labels=json.loads(task.labels),
        parent=task.parent_id,
        depends_on=[stub(dependency) for dependency in dependencies(tx, task)],
        reserved_for=task.reserved_for,
        needs_review=task.needs_review,
        review_minutes=task.review_minutes,
        checks=json.loads(task.checks),
        position=task.position,
        created_by=task.created_by,
        created_at=task.created_at,
        source_url=task.source_url,
    )
