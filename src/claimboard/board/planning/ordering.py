"""Putting a task beside another. A column is in the order of priority, due date, position and number."""

import math
from typing import Any

from claimboard.board.basics.refusals import Refusal
from claimboard.board.core import ready_queue
from claimboard.board.core.tasks import PRIORITIES
from claimboard.board.storage.tables.tasks import BY_PLACE, Task
from claimboard.board.storage.transaction import Tx

MOST_SHIFTED = 200
# Position decides only among tasks that are alike in all of this.
ALIKE = "workspace_id = :workspace AND status = :status AND priority = :priority AND due_order = :due_order"


def changes_to_put(tx: Tx, task: Task, neighbour: Task, *, above: bool) -> dict[str, Any]:
    """What puts a task as near to that side of its neighbour as due dates allow. Nothing, if it is there already."""
    changes: dict[str, Any] = {}
    if neighbour.priority != task.priority:
        changes["priority"] = PRIORITIES[neighbour.priority]
    anchor: Task | None = neighbour
    if neighbour.due_order != task.due_order:
        above = neighbour.due_order < task.due_order
        anchor = _outermost(tx, vars(neighbour) | {"due_order": task.due_order}, first=above)
    if anchor and anchor.id != task.id:
        beside = _nearest(tx, anchor, "<" if above else ">", None, 1)
        if not beside or beside[0].id != task.id:
            changes["position"] = (_position_above if above else _position_below)(tx, task, anchor)
    return changes


def first_of_priority(tx: Tx, task: Task) -> Task:
    first = tx.value(
        f"""SELECT id FROM tasks WHERE workspace_id = :workspace AND status = :status AND priority = :priority
            ORDER BY {BY_PLACE} LIMIT 1""",
        status=task.status,
        priority=task.priority,
    )
    return tx.get(Task, first)


def _outermost(tx: Tx, like: dict[str, Any], *, first: bool) -> Task | None:
    direction = "ASC" if first else "DESC"
    statement = f"SELECT * FROM tasks WHERE {ALIKE} ORDER BY position {direction}, number {direction} LIMIT 1"
    task: Task | None = tx.first(statement, **like)
    return task


def _position_above(tx: Tx, task: Task, neighbour: Task) -> float:
    return _free_position(tx, neighbour.position, _nearest(tx, neighbour, "<", task, MOST_SHIFTED))


def _position_below(tx: Tx, task: Task, neighbour: Task) -> float:
    below = _nearest(tx, neighbour, ">", task, 1)
    # Below the last card is still above the next task to be created.
    floor = below[0].position if below else int(max(neighbour.position, 0)) + 1
    return _free_position(tx, floor, [neighbour, *_nearest(tx, neighbour, "<", task, MOST_SHIFTED - 1)])


def _nearest(tx: Tx, to: Task, side: str, leaving_out: Task | None, limit: int) -> list[Task]:
    """Tasks that came from different columns can share a position, so the number settles a tie."""
    direction = "DESC" if side == "<" else "ASC"
    return tx.all(
        f"""SELECT id, position FROM tasks WHERE {ALIKE} AND position {side}= :position
              AND (position <> :position OR number {side} :number) AND id <> :left_out
            ORDER BY position {direction}, number {direction} LIMIT {limit}""",
        left_out=(leaving_out or to).id,
        **vars(to),
    )


def _free_position(tx: Tx, floor: float, above: list[Task]) -> float:
    """A position between `floor` and the tasks `above` it, which come nearest first.

    Each move halves a gap, which a float bears only some 40 times. Then those tasks are spread out, in their order.
    """
    nearest = above[0].position if above else floor - 2
    if nearest < (middle := (nearest + floor) / 2) < floor:
        return middle
    if len(above) == MOST_SHIFTED:
        shifted, ceiling = above[:-1], above[-1].position
    else:  # They reach the top of the column, where there is always room.
        shifted, ceiling = above, above[-1].position - 1
    step = (floor - ceiling) / (len(shifted) + 2)
    if step < 2 * math.ulp(floor):
        raise Refusal("no_room", f"{MOST_SHIFTED} tasks crowd that position.", "Move it to the top instead.")
    for steps, row in enumerate(shifted, 2):
        task = tx.get(Task, row.id)
        tx.update(Task, task, position=floor - steps * step)
        ready_queue.refresh(tx, task.id)
    return floor - step
