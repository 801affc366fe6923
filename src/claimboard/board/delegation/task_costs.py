"""Keeps tasks from being a way round the budget.

A task that is created in a runner's turn belongs to that turn's tree, which pays for each runner's claim of it.
"""

from claimboard.board.core import budget, readiness, turns
from claimboard.board.delegation import placement
from claimboard.board.storage.tables.delegation import Tree, TreeTask
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx


def on_creation(tx: Tx, created: list[Task]) -> None:
    if turns.is_turn(tx.caller):
        place = placement.of_turn(tx, turns.of_caller(tx))
        tx.insert_many(
            TreeTask, [{"id": task.id, "tree_id": place.tree_id, "depth": place.depth} for task in created]
        )


def on_claim(tx: Tx, task: Task, *, by_runner: bool) -> None:
    if by_runner and (tree := _tree_of(tx, task)):
        budget.spend(tx, tree, budget.RUNS_PER_CLAIM)
    elif not by_runner and task.made_by_person:
        placement.leave(tx)


def is_affordable(tx: Tx, task: Task) -> bool:
    tree = _tree_of(tx, task)
    return tree is None or budget.can_afford(tx, tree, budget.RUNS_PER_CLAIM)


def best_affordable(tx: Tx, project: str | None, label: str | None) -> list[Task]:
    """The best ready task for a runner. A spent tree's tasks are set aside, so that no runner meets them twice."""
    while best := readiness.best(tx, "t.*", 1, project, label, for_runner=True):
        if is_affordable(tx, best[0]):
            break
        set_aside(tx, tx.get(TreeTask, best[0].id).tree_id, aside=True)
        tx.keep_work_so_far()
    return best


def set_aside(tx: Tx, tree_id: str, *, aside: bool) -> None:
    """Hides a tree's ready tasks from runners, or shows them again. Everybody else sees them either way."""
    tx.run(
        """UPDATE ready_tasks SET set_aside = :aside
           WHERE task_id IN (SELECT id FROM tree_tasks WHERE tree_id = :id) AND set_aside <> :aside""",
        id=tree_id,
        aside=aside,
    )


def _tree_of(tx: Tx, task: Task) -> Tree | None:
    member = tx.find(TreeTask, task.id)
    return tx.get(Tree, member.tree_id) if member else None
