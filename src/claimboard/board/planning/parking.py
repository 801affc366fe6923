"""Tells people when an agent parks a task of theirs: in the backlog, or behind a task that nobody will take.

A call that may do so begins with a `watch_…`, and ends with `report`. Both look only so far along the links, so that
no call slows down as the board grows.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

from claimboard.board.core import inbox, tasks
from claimboard.board.policy.choices import IS_PEOPLES, Fields
from claimboard.board.storage.tables.tasks import IS_OPEN, Task
from claimboard.board.storage.transaction import Tx

PARKED = {"backlog": "in the backlog", "dropped": "dropped"}
MOST_WATCHED = 5
MOST_STEPS = 4
MOST_IN_A_STEP = 250

_COLUMNS = f"t.id, t.number, t.status, {IS_PEOPLES} AS is_peoples"
# A delay passes up to a parent and down to subtasks, but not through a parent from one subtask to another.
_STEP = f"""
    SELECT {_COLUMNS}, linked.leads_down, linked.depends_on_id FROM (
        SELECT parent_id AS id, FALSE AS leads_down, NULL AS depends_on_id FROM tasks
        WHERE id IN :ids AND parent_id IS NOT NULL AND status <> 'dropped'
        UNION ALL {{dependencies}}
        UNION ALL SELECT id, TRUE, NULL FROM tasks WHERE parent_id IN :leading_down AND {IS_OPEN}
        LIMIT {MOST_IN_A_STEP}) AS linked CROSS JOIN tasks t
    WHERE t.id = linked.id AND t.{{status}}"""
_TO_THE_AWAITED = _STEP.format(
    dependencies="""SELECT depends_on_id, TRUE, depends_on_id FROM dependencies
                    WHERE task_id IN :ids AND (NOT on_own_subtask OR task_id IN :leading_down)""",
    status="status <> 'done'",
)
_TO_THE_WAITING = _STEP.format(
    dependencies="SELECT task_id, NOT on_own_subtask, depends_on_id FROM dependencies WHERE depends_on_id IN :ids",
    status=IS_OPEN,
)


class Watched(NamedTuple):
    """A task that is not parked yet."""

    id: str
    gains_subtasks: bool  # Otherwise its own status or links change.


def watch_edit(tx: Tx, task: Task, changes: Fields) -> list[Watched]:
    parent_id = changes.get("parent")
    if not (changes.get("status") in PARKED or changes.get("depends_on") or parent_id):
        return []
    return _watch(tx, [Watched(task.id, False), *([Watched(parent_id, True)] if parent_id else [])])


def watch_parents(tx: Tx, ids: list[str]) -> list[Watched]:
    """Before their new subtasks are written. A parent that is new too is passed over."""
    peoples_first = "SELECT id FROM tasks WHERE id IN :ids ORDER BY made_by_person DESC, number"
    return _watch(tx, [Watched(id, True) for id in tx.column(peoples_first, ids=ids)]) if ids else []


def report(tx: Tx, watched: list[Watched]) -> None:
    for each in watched:
        if (cause := _cause(tx, each)) and (parked := _peoples_behind(tx, each, cause)):
            inbox.notice(tx, f"{tx.caller.name} parked {tasks.some_keys(parked)}{_ending(cause)}", parked[0])


def withdraw(tx: Tx, task: Task) -> None:
    """Before a dropped task is restored, closes the latest notices that blame its drop."""
    if task.status == "dropped":
        tx.run(
            f"""UPDATE inbox_items SET closed_at = :now WHERE kind = 'notice' AND text LIKE :text AND id IN (
                    SELECT id FROM inbox_items WHERE workspace_id = :workspace AND closed_at IS NULL
                    ORDER BY id DESC LIMIT {MOST_IN_A_STEP})""",
            text=f"% parked %{_ending(task)}",
        )


def _ending(cause: Task) -> str:
    return f": {tasks.key(cause)} is {PARKED[cause.status]}."


def _watch(tx: Tx, candidates: list[Watched]) -> list[Watched]:
    return [] if tx.caller.is_person else [each for each in candidates[:MOST_WATCHED] if not _cause(tx, each)]


def _cause(tx: Tx, watched: Watched) -> Task | None:
    awaited = _walk(tx, watched.id, _TO_THE_AWAITED, leads_down=watched.gains_subtasks)
    return next((task for task in awaited if task.status in PARKED), None)


def _peoples_behind(tx: Tx, watched: Watched, cause: Task) -> list[Task]:
    """Without those that were in the backlog already, and those that the notice of a drop names."""
    just_dropped = watched.id if cause.id == watched.id and cause.status == "dropped" else ""
    return [
        task
        for task in _walk(tx, watched.id, _TO_THE_WAITING, leads_down=not watched.gains_subtasks)
        if task.is_peoples
        and (task.status not in PARKED or task.id == cause.id)
        and task.depends_on_id != just_dropped
    ]


def _walk(tx: Tx, id: str, step: str, *, leads_down: bool) -> Iterator[Any]:
    """This task and those linked to it, each once and the nearest first, as far as none is done."""
    found = tx.all(
        f"SELECT {_COLUMNS}, NULL AS depends_on_id FROM tasks t WHERE id = :id AND status <> 'done'", id=id
    )
    yield from found
    onward = {task.id: leads_down for task in found}
    has_led_down = dict(onward)
    for _ in range(MOST_STEPS):
        if not onward:
            return
        found = tx.all(step, ids=list(onward), leading_down=[id for id, down in onward.items() if down])
        onward = {}
        for task in found:
            if task.id not in has_led_down:
                yield task
            elif has_led_down[task.id] or not task.leads_down:
                continue
            onward[task.id] = has_led_down[task.id] = task.leads_down
