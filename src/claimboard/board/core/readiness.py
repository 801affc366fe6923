"""Which tasks can be taken, and in what order.

The ready ones are kept in a table of their own, so that finding the best costs the same however many
tasks are blocked or finished. Whatever may change a task's readiness calls `refresh`.
"""

import json
from itertools import product
from typing import Any

from claimboard.board.storage.tables.tasks import IS_OPEN, ReadyTask, Task
from claimboard.board.storage.transaction import Tx

MOST_BLOCKERS_NAMED = 20


def blockers(tx: Tx, task: Task) -> list[Task]:
    """The unfinished dependencies and the open subtasks."""
    return tx.all(
        f"""SELECT t.id, t.number, t.title, t.status FROM dependencies d JOIN tasks t ON t.id = d.depends_on_id
            WHERE d.task_id = :id AND t.status <> 'done'
            UNION ALL
            SELECT id, number, title, status FROM tasks WHERE parent_id = :id AND {IS_OPEN}
            LIMIT {MOST_BLOCKERS_NAMED}""",
        id=task.id,
    )


def open_question_id(tx: Tx, task: Task) -> str | None:
    id: str | None = tx.value("SELECT id FROM questions WHERE task_id = :id AND state = 'open'", id=task.id)
    return id


def rows(task: Task) -> list[dict[str, Any]]:
    """What `ready_tasks` holds for a task that is ready."""
    lanes = {_lane(*choice) for choice in product([None, task.project], [None, *json.loads(task.labels)])}
    order = {"priority": task.priority, "due_order": task.due_order, "position": task.position}
    return [
        {"task_id": task.id, "lane": lane, "reserved_for": task.reserved_for or "", **order} for lane in lanes
    ]


def refresh(tx: Tx, task: Task) -> None:
    tx.run("DELETE FROM ready_tasks WHERE task_id = :id", id=task.id)
    if task.status == "todo" and not blockers(tx, task) and not open_question_id(tx, task):
        tx.insert_many(ReadyTask, rows(task))


def refresh_those_waiting_for(tx: Tx, task: Task) -> None:
    waiting: list[Task] = tx.all(
        "SELECT t.* FROM dependencies d JOIN tasks t ON t.id = d.task_id WHERE d.depends_on_id = :id",
        id=task.id,
    )
    if task.parent_id:
        waiting.append(tx.get(Task, task.parent_id))
    for other in waiting:
        refresh(tx, other)


def best(
    tx: Tx,
    columns: str,
    limit: int,
    project: str | None,
    label: str | None = None,
    *,
    for_runner: bool = False,
) -> list[Task]:
    """The best tasks that the caller may take: by priority, then due date, then age."""
    queues = [
        f"""SELECT * FROM (
            SELECT task_id, priority, due_order, position FROM ready_tasks
            WHERE workspace_id = :workspace AND lane = :lane AND reserved_for = {whom} AND set_aside = {aside}
            ORDER BY priority, due_order, position LIMIT :limit) AS queue"""
        for whom in ("''", ":me")
        for aside in (["FALSE"] if for_runner else ["FALSE", "TRUE"])
    ]
    return tx.all(
        f"""SELECT {columns} FROM ({" UNION ALL ".join(queues)}) AS r CROSS JOIN tasks t WHERE t.id = r.task_id
            ORDER BY r.priority, r.due_order, r.position LIMIT :limit""",
        lane=_lane(project, label),
        limit=limit,
    )


def is_ready_in(tx: Tx, task: Task, project: str | None, label: str | None) -> bool:
    return bool(
        tx.value(
            "SELECT 1 FROM ready_tasks WHERE task_id = :id AND lane = :lane AND reserved_for IN ('', :me)",
            id=task.id,
            lane=_lane(project, label),
        )
    )


def _lane(project: str | None, label: str | None) -> str:
    """No name holds a tab."""
    return "\t".join(filter(None, [project and f"project:{project}", label and f"label:{label}"])) or "board"
