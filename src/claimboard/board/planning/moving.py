"""move_task: a person drags a card, or presses a button that moves one."""

from typing import Any, Literal

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import Id, Output, Write, parse
from claimboard.board.calls.operations import operation
from claimboard.board.core import tasks
from claimboard.board.core.tasks import PRIORITIES
from claimboard.board.planning import editing, ordering, showing
from claimboard.board.policy.roles import Who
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
        neighbour = ordering.first_like(tx, task) if args.side == "top" else tasks.find(tx, args.neighbour)
        position = ordering.position_below if args.side == "below" else ordering.position_above
        changes |= {"priority": PRIORITIES[neighbour.priority], "position": position(tx, task, neighbour)}
        moved.new_priority = changes["priority"] if neighbour.priority != task.priority else None
        moved.due_dates_differ = neighbour.due_at != task.due_at
    moved.status = editing.update_task(tx, parse(editing.UpdateTask, changes)).task.status
    return moved
