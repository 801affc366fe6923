"""Dependencies and subtasks. A task waits for both, so a cycle may run through either."""

from claimboard.board.basics.refusals import Refusal
from claimboard.board.core import ready_queue, tasks
from claimboard.board.storage.tables.tasks import Dependency, Task
from claimboard.board.storage.transaction import Tx

AWAITED_BY = """SELECT depends_on_id FROM dependencies WHERE task_id IN :ids
                UNION ALL SELECT id FROM tasks WHERE parent_id IN :ids"""
WAITING_FOR = """SELECT task_id FROM dependencies WHERE depends_on_id IN :ids
                 UNION ALL SELECT parent_id FROM tasks WHERE id IN :ids AND parent_id IS NOT NULL"""


def dependency_ids(tx: Tx, task: Task) -> set[str]:
    return set(tx.column("SELECT depends_on_id FROM dependencies WHERE task_id = :id", id=task.id))


def set_dependencies(tx: Tx, task: Task, wanted: list[Task]) -> None:
    """The caller refreshes the task's readiness."""
    tx.run("DELETE FROM dependencies WHERE task_id = :id", id=task.id)
    for blocker in {blocker.id: blocker for blocker in wanted}.values():
        _refuse_cycle(tx, task, blocker)
        tx.insert(Dependency, task_id=task.id, depends_on_id=blocker.id)


def set_parent(tx: Tx, task: Task, parent: Task | None) -> None:
    before = task.parent_id
    if parent:
        _refuse_cycle(tx, parent, task)
    tx.update(Task, task, parent_id=parent.id if parent else None)
    ready_queue.refresh(tx, *filter(None, (before, task.parent_id)))


def _refuse_cycle(tx: Tx, waiter: Task, awaited: Task) -> None:
    """Walks from both ends in turn and stops when either runs out, so a long chain on one side is free."""
    queries = (WAITING_FOR, AWAITED_BY)
    seen = ({waiter.id}, {awaited.id})
    frontiers = [{waiter.id}, {awaited.id}]
    side = 0
    while all(frontiers):
        if not frontiers[side].isdisjoint(seen[1 - side]):
            raise Refusal(
                "dependency_cycle",
                f"{waiter.title!r} would wait for {awaited.title!r}, and through it for itself.",
                "Leave out one link. A task waits for its dependencies and for its subtasks.",
                tasks=[tasks.key(waiter), tasks.key(awaited)],
            )
        frontiers[side] = set(tx.column(queries[side], ids=list(frontiers[side]))) - seen[side]
        seen[side].update(frontiers[side])
        side = 1 - side
