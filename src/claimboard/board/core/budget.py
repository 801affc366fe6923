"""A tree is all that follows from one instruction. Its budget of runs is what makes agents stop."""

import math

from claimboard.board.basics.refusals import Refusal
from claimboard.board.core import events, inbox, incidents
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.delegation import Tree, TreeTask
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

HOUR = 3600
EXHAUSTED = "budget_exhausted"
RUNS_PER_THREAD = 2  # The request and its reply, so that a reply is never refused.
RUNS_PER_CLAIM = 1
# The tree of the task `t`, if it cannot pay for a claim.
SPENT_TREE_OF_TASK = f"""tree_tasks m CROSS JOIN trees r WHERE m.id = t.id AND r.id = m.tree_id
    AND (r.cancelled_at IS NOT NULL OR r.budget - r.spent < {RUNS_PER_CLAIM})"""


def start_tree(tx: Tx, task_id: str | None, *, from_person: bool) -> Tree:
    if not from_person:
        _require_within_hourly_limit(tx)
    tree: Tree = tx.insert(
        Tree,
        id=new_id("tre"),
        started_by=tx.caller.id,
        from_person=from_person,
        task_id=task_id,
        budget=tx.settings.run_budget,
    )
    return tree


def _require_within_hourly_limit(tx: Tx) -> None:
    if not (limit := tx.settings.trees_per_hour):
        return
    oldest = tx.value(
        """SELECT created_at FROM trees WHERE started_by = :me AND NOT from_person AND created_at > :since
           ORDER BY created_at DESC LIMIT 1 OFFSET :others""",
        since=tx.now - HOUR,
        others=limit - 1,
    )
    if oldest is not None:
        wait = math.ceil(oldest + HOUR - tx.now)
        raise Refusal(
            "rate_limited",
            f"An agent may start {limit} trees of delegation an hour.",
            f"Do the work yourself, or wait {wait} s.",
            retry_after_seconds=wait,
        )


def left(tree: Tree) -> int:
    return 0 if tree.cancelled_at else tree.budget - tree.spent


def tree_of(tx: Tx, task: Task) -> Tree:
    """Of a task that has one, which it does if it was created in a runner's turn."""
    return tx.get(Tree, tx.get(TreeTask, task.id).tree_id)


def spend(tx: Tx, tree: Tree, runs: int) -> None:
    if left(tree) < runs:
        tell_people(tx, tree)
        raise refusal(tree)
    tx.update(Tree, tree, spent=tree.spent + runs)


def spend_on_claim(tx: Tx, task: Task) -> None:
    """Keeps tasks from being a way round the budget: their tree pays for each runner's claim."""
    if tx.find(TreeTask, task.id):
        spend(tx, tree_of(tx, task), RUNS_PER_CLAIM)


def tell_people(tx: Tx, tree: Tree) -> None:
    """The first no sends a notice, which stands even if the call is refused."""
    if tree.notice_id or tree.cancelled_at:
        return
    notice = inbox.notice(
        tx,
        f"{tx.caller.name} was stopped: the delegation that {tx.name_of(tree.started_by)} started has spent "
        f"its budget of {tree.budget} runs. You can add to the budget of tree {tree.id}, or cancel it. If you "
        f"give {tx.caller.name} its instructions in a chat, mark it as attended, so that each can start afresh.",
        tx.get(Task, tree.task_id) if tree.task_id else None,
    )
    tx.update(Tree, tree, notice_id=notice.id, refused_id=tx.caller.id)
    incidents.note(
        tx, "halted", tree.id, f"A tree of delegations spent its {tree.budget} runs.", f"/trees/{tree.id}"
    )
    events.log(tx, "tree.exhausted", tree.task_id, tree_id=tree.id, budget=tree.budget)
    tx.keep_work_so_far()


def refusal(tree: Tree) -> Refusal:
    return Refusal(
        EXHAUSTED,
        "A person cancelled this tree of delegation."
        if tree.cancelled_at
        else f"This tree of delegation has spent {tree.spent} of its {tree.budget} runs.",
        "Start nothing more in it: finish with what you have. Only a person can add to the budget.",
        tree_id=tree.id,
        budget_left=left(tree),
    )
