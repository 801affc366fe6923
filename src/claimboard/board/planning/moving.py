"""move_task: a person drags a card, or presses a button that moves one."""

from typing import Any, Literal

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import Id, Output, Write, parse
from claimboard.board.calls.operations import operation
from claimboard.board.core import readiness, tasks
from claimboard.board.planning import editing, ordering, showing
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx


class MoveTask(Write):
    id: Id
    seen: str  # The task's stamp, as the page showed it.
    status: str | None = None
    side: Literal["top", "above", "below"] | None = None
    neighbour: Id = ""


class Moved(Output):
    key: str
    status: str = ""
    new_priority: str | None = None
    due_dates_differ: bool = False
    stayed: bool = False
    blocked: bool = False


@operation(Who.PEOPLE, public=False)
def move_task(tx: Tx, args: MoveTask) -> Moved:
    """In one transaction, so that no agent can claim the task between the look and the move."""
    task = tasks.find(tx, args.id)
    moved = Moved(key=tasks.key(task))
    if showing.stamps(tx, [task.id])[task.id] != args.seen:
        message = f"{moved.key} has changed since you saw it, and is now {task.status}."
        raise Refusal("stale_review", message, "Look again first.", status=task.status)
    changes: dict[str, Any] = {"id": task.id, "status": args.status}
    if args.side:
        neighbour = _neighbour(tx, task, args)
        changes |= ordering.changes_to_put(tx, task, neighbour, above=args.side != "below")
        moved.new_priority = changes.get("priority")
        moved.due_dates_differ = neighbour.due_at != task.due_at
    moved.stayed = not args.status and not changes.keys() & {"priority", "position"}
    moved.status = editing.update_task(tx, parse(editing.UpdateTask, changes)).task.status
    moved.blocked = bool(readiness.blockers(tx, tx.get(Task, task.id)))
    return moved


def _neighbour(tx: Tx, task: Task, args: MoveTask) -> Task:
    if args.side == "top":
        return ordering.first_of_priority(tx, task)
    neighbour = tasks.find(tx, args.neighbour)
    if neighbour.status != (args.status or task.status):
        message = f"{tasks.key(neighbour)} has moved to {neighbour.status}."
        raise Refusal("stale_review", message, "Look again first.", status=neighbour.status)
    return neighbour
