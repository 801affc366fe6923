"""Writing dependencies and parents."""

from collections.abc import Collection, Iterable, Mapping

from claimboard.board.basics import task_graph
from claimboard.board.basics.refusals import Refusal, invalid
from claimboard.board.basics.task_graph import MOST_LEVELS
from claimboard.board.core import indexing, ready_queue
from claimboard.board.planning import cycles
from claimboard.board.planning.cycles import Link
from claimboard.board.storage.tables.tasks import Dependency, Task
from claimboard.board.storage.transaction import Tx

MOST_MOVED = 2_000  # Subtasks, at all levels, of a task that changes its parent.

Parents = Mapping[str, str | None]
# For each new ancestor of a task that has moved, its dependencies that are now its own subtasks.
Enclosed = dict[str, set[str]]


def dependency_ids(tx: Tx, task: Task) -> set[str]:
    return set(tx.column("SELECT depends_on_id FROM dependencies WHERE task_id = :id", id=task.id))


def change(tx: Tx, task: Task, parent_id: str | None, wanted: set[str]) -> Enclosed:
    """Gives a task its parent and its dependencies. Only the outcome is checked for a cycle."""
    had = dependency_ids(tx, task)
    removal = "DELETE FROM dependencies WHERE task_id = :id AND depends_on_id IN :ids"
    tx.run(removal, id=task.id, ids=list(had - wanted))
    moved, enclosed = _move(tx, task, parent_id) if parent_id != task.parent_id else ([], {})
    added = [(task.id, id) for id in wanted - had]
    insert_dependencies(tx, added, parents_from(tx, wanted - had))
    cycles.refuse(tx, [*added, *moved])
    ready_queue.refresh(tx, task.id)
    indexing.of_subtasks(tx, task.id)
    return enclosed


def insert_dependencies(tx: Tx, links: Iterable[Link], parents: Parents) -> None:
    """`parents` must lead up from each awaited task that may be a subtask of its waiter."""
    tx.insert_many(
        Dependency,
        [
            {
                "task_id": waiter,
                "depends_on_id": awaited,
                "on_own_subtask": task_graph.is_on_own_subtask(parents, waiter, awaited),
            }
            for waiter, awaited in links
        ],
    )


def parents_from(tx: Tx, ids: Collection[str]) -> dict[str, str | None]:
    """The parent of each of these tasks, and of each of their ancestors."""
    if not ids:
        return {}
    rows = tx.all(
        """WITH RECURSIVE up(id, parent_id) AS (
               SELECT id, parent_id FROM tasks WHERE id IN :ids
               UNION SELECT parent_id, (SELECT parent_id FROM tasks WHERE id = up.parent_id) FROM up
               WHERE parent_id IS NOT NULL)
           SELECT * FROM up""",
        ids=list(ids),
    )
    return {row.id: row.parent_id for row in rows}


def require_room(parents: Parents, task_id: str, field: str, levels_below: int = 0) -> list[str]:
    """Gives the task's ancestors, if it may have them."""
    above = task_graph.ancestors(parents, task_id)
    if task_id in above:
        raise Refusal(
            "dependency_cycle", "A task would be its own subtask.", f"Leave out {field}.", field=field
        )
    if above and len(above) + levels_below >= MOST_LEVELS:
        raise invalid(field, f"would nest tasks more than {MOST_LEVELS} deep", "Choose a parent higher up.")
    return above


def _move(tx: Tx, task: Task, parent_id: str | None) -> tuple[list[Link], Enclosed]:
    """The links are what must be checked for a cycle."""
    levels = _levels_from(tx, task)
    parents = parents_from(tx, list(filter(None, (task.id, parent_id))))
    before = task_graph.ancestors(parents, task.id)
    after = require_room(parents | {task.id: parent_id}, task.id, "parent", max(levels.values()))
    tx.update(Task, task, parent_id=parent_id)
    ready_queue.refresh(tx, *before[:1], *after[:1])
    # An ancestor's dependency on a task that has left its tree is now passed down, and the other way round.
    of_ancestors = tx.all(
        "SELECT task_id, depends_on_id FROM dependencies WHERE task_id IN :ids",
        ids=list({*before} ^ {*after}),
    )
    crossing = [(row.task_id, row.depends_on_id) for row in of_ancestors if row.depends_on_id in levels]
    awaited_by: Enclosed = {}
    for waiter, awaited in crossing:
        awaited_by.setdefault(waiter, set()).add(awaited)
    for waiter, ids in awaited_by.items():
        tx.run(
            "UPDATE dependencies SET on_own_subtask = :own WHERE task_id = :id AND depends_on_id IN :ids",
            own=waiter in after,
            id=waiter,
            ids=list(ids),
        )
    indexing.of_subtasks(tx, *awaited_by)
    to_check = [link for link in crossing if link[0] in before] + [(task.id, task.id)] * bool(after)
    return to_check, {waiter: ids for waiter, ids in awaited_by.items() if waiter in after}


def _levels_from(tx: Tx, task: Task) -> dict[str, int]:
    """The task and all its subtasks, each with how far below it that is."""
    levels, level = {task.id: 0}, [task.id]
    while level := tx.column(
        "SELECT id FROM tasks WHERE parent_id IN :ids LIMIT :most", ids=level, most=MOST_MOVED + 1
    ):
        levels |= dict.fromkeys(level, next(reversed(levels.values())) + 1)
        if len(levels) > MOST_MOVED + 1:
            raise Refusal(
                "too_large",
                f"A task with more than {MOST_MOVED:,} subtasks cannot change its parent.",
                "Move some of its subtasks first.",
            )
    return levels
