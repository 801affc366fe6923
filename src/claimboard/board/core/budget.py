"""A tree is all that follows from one instruction. Its budget of runs is what makes agents stop."""

import math

from claimboard.board.basics.refusals import Refusal
from claimboard.board.core import events, inbox
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.delegation import Tree
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

HOUR = 3600
RUNS_PER_THREAD = 2  # The request and its reply, so that a reply is never refused.
RUNS_PER_CLAIM = 1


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


def can_afford(tx: Tx, tree: Tree, runs: int) -> bool:
    """The first no sends the people a notice, which stands even if the call is refused."""
    if left(tree) >= runs:
        return True
    if not tree.notice_id and not tree.cancelled_at:
        notice = inbox.notice(
            tx,
            f"{tx.caller.name} was stopped: the delegation that {tx.name_of(tree.started_by)} started has spent "
            f"its budget of {tree.budget} runs. You can add to the budget of tree {tree.id}, or cancel it. If you "
            f"give {tx.caller.name} its instructions in a chat, mark it as attended, so that each can start afresh.",
            tx.get(Task, tree.task_id) if tree.task_id else None,
        )
        tx.update(Tree, tree, notice_id=notice.id, refused_id=tx.caller.id)
        events.log(tx, "tree.exhausted", tree.task_id, tree_id=tree.id, budget=tree.budget)
        tx.keep_work_so_far()
    return False


def spend(tx: Tx, tree: Tree, runs: int) -> None:
    if not can_afford(tx, tree, runs):
        raise Refusal(
            "budget_exhausted",
            "A person cancelled this tree of delegation."
            if tree.cancelled_at
            else f"This tree of delegation has spent {tree.spent} of its {tree.budget} runs.",
            "Start nothing more in it: finish with what you have. Only a person can add to the budget.",
            tree_id=tree.id,
            budget_left=left(tree),
        )
    tx.update(Tree, tree, spent=tree.spent + runs)
