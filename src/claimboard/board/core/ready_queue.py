"""The ready tasks, in the order in which they are offered. readiness.py says which those are.

They are kept in a table of their own, so that finding the best costs the same however many tasks are blocked or
finished. Whatever may change a task's readiness or its place calls `refresh`, through indexing.py if
the tasks may be many.
"""

import json
from collections.abc import Set
from functools import partial
from itertools import product
from operator import attrgetter
from typing import Any

from claimboard.board.core import labels
from claimboard.board.core.readiness import GIVEN_BACK, IS_READY, WAS_GIVEN_BACK
from claimboard.board.storage.tables.tasks import AWAITS_MENDING, BY_PLACE, PLACE, ReadyTask, Task
from claimboard.board.storage.transaction import Tx

# The tasks that the attention limit does not stop: those with an approved step, and those with feedback.
PAST_THE_LIMIT = f"""SELECT task_id AS id, expires_at AS until FROM approvals
        WHERE workspace_id = :workspace AND state = 'open'
    UNION ALL SELECT id, 1e12 FROM tasks WHERE workspace_id = :workspace AND {AWAITS_MENDING}"""


def refresh(tx: Tx, *task_ids: str) -> None:
    if not task_ids:
        return
    withdraw(tx, *task_ids)
    ready: list[Task] = tx.all(
        f"""SELECT id, project, labels, reserved_for, {BY_PLACE} FROM tasks t
            WHERE id IN :ids AND {IS_READY}""",
        ids=list(task_ids),
    )
    tx.insert_many(ReadyTask, [row for task in ready for row in _rows(task)])


def withdraw(tx: Tx, *task_ids: str) -> None:
    """`refresh`, for tasks that are known not to be ready."""
    if task_ids:
        tx.run("DELETE FROM ready_tasks WHERE task_id IN :ids", ids=list(task_ids))


def best(
    tx: Tx,
    columns: str,
    limit: int,
    project: str | None,
    label: str | None = None,
    *,
    for_runner: bool = False,
    but_for: Set[str] = frozenset(),
) -> list[Task]:
    """The best ready tasks that are offered to the caller, in the order of the Board's column.

    To leave projects out, it merges the lanes of all the others, so that their tasks are not even read.
    """
    first_of = partial(_first_of_lane, tx, columns, limit, for_runner=for_runner)
    if project or not but_for:
        return [] if project in but_for else first_of(_lane(project, label))
    projects = tx.column(
        "SELECT project FROM task_counts WHERE workspace_id = :workspace AND status = 'todo' AND total > 0"
    )
    found = first_of(_lane(None, label), "AND NOT in_project")
    found += [
        task for name in projects if name and name not in but_for for task in first_of(_lane(name, label))
    ]
    return sorted(found, key=attrgetter(*PLACE))[:limit]


def _first_of_lane(
    tx: Tx, columns: str, limit: int, lane: str, only: str = "", *, for_runner: bool
) -> list[Task]:
    queues = [
        f"""SELECT * FROM (
            SELECT task_id, {BY_PLACE} FROM ready_tasks
            WHERE workspace_id = :workspace AND lane = :lane AND reserved_for = {whom} AND set_aside = {aside} {only}
              AND task_id NOT {WAS_GIVEN_BACK}
            ORDER BY {BY_PLACE} LIMIT :limit) AS queue"""
        for whom in ("''", ":me")
        for aside in (["FALSE"] if for_runner else ["FALSE", "TRUE"])
    ]
    place = ", ".join(f"r.{column}" for column in PLACE)
    return tx.all(
        f"""SELECT {columns}, {place} FROM ({" UNION ALL ".join(queues)}) AS r CROSS JOIN tasks t
            WHERE t.id = r.task_id ORDER BY {place} LIMIT :limit""",
        lane=lane,
        limit=limit,
    )


def past_the_limit(tx: Tx, limit: int, project: str | None, label: str | None) -> list[Task]:
    """The ready tasks that are offered even while people are behind, the most pressing first."""
    return tx.all(
        f"""SELECT t.* FROM ({PAST_THE_LIMIT}) AS p CROSS JOIN ready_tasks r CROSS JOIN tasks t
            WHERE r.task_id = p.id AND r.lane = :lane AND r.reserved_for IN ('', :me) AND t.id = p.id
              AND p.until > :now ORDER BY p.until, r.priority, r.due_order, r.position LIMIT :limit""",
        lane=_lane(project, label),
        limit=limit,
    )


def offered_to(
    tx: Tx, agent_ids: list[str], project: str | None, label: str | None, *, people_are_behind: bool
) -> list[str]:
    """Those of these agents whose runners have a task in the queue, though it may be one that they gave back."""
    is_theirs = "r.lane = :lane AND r.reserved_for IN ('', m.id) AND r.set_aside = FALSE"
    rows = (
        f"""({PAST_THE_LIMIT}) AS p
            WHERE (SELECT 1 FROM ready_tasks r WHERE r.task_id = p.id AND {is_theirs}) IS NOT NULL"""
        if people_are_behind
        else f"ready_tasks r WHERE r.workspace_id = :workspace AND {is_theirs}"
    )
    return tx.column(
        f"SELECT id FROM members m WHERE id IN :ids AND (SELECT 1 FROM {rows} LIMIT 1) IS NOT NULL",
        ids=agent_ids,
        lane=_lane(project, label),
    )


def next_offer_at(tx: Tx, project: str | None, label: str | None) -> float | None:
    """When the first ready task that the caller gave back is offered to it again."""
    soonest: float | None = tx.value(
        f"""SELECT min(retry_at) FROM (
            SELECT max(g.retry_at) AS retry_at FROM {GIVEN_BACK}
              AND (SELECT 1 FROM ready_tasks WHERE task_id = g.task_id AND lane = :lane) IS NOT NULL
            GROUP BY g.task_id) AS waits""",
        lane=_lane(project, label),
    )
    return soonest


def is_within(task: Task, project: str | None, label: str | None) -> bool:
    return _lane(project, label) in _lanes(task)


def set_aside(tx: Tx, tree_id: str, *, aside: bool) -> None:
    """Hides a tree's ready tasks from runners, or shows them again. Everybody else sees them either way."""
    tx.run(
        """UPDATE ready_tasks SET set_aside = :aside
           WHERE task_id IN (SELECT id FROM tree_tasks WHERE tree_id = :id) AND set_aside <> :aside""",
        id=tree_id,
        aside=aside,
    )


def _rows(task: Task) -> list[dict[str, Any]]:
    order = {column: getattr(task, column) for column in PLACE}
    common = {
        "task_id": task.id,
        "reserved_for": task.reserved_for or "",
        "in_project": bool(task.project),
        **order,
    }
    return [common | {"lane": lane} for lane in _lanes(task)]


def _lanes(task: Task) -> set[str]:
    return {_lane(*choice) for choice in product([None, task.project], [None, *json.loads(task.labels)])}


def _lane(project: str | None, label: str | None) -> str:
    """No name holds a tab."""
    parts = [project and f"project:{project}", label and f"label:{labels.key(label)}"]
    return "\t".join(filter(None, parts)) or "board"
