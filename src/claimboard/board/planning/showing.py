"""What a page showed of a task, in a few words that it sends back with a move."""

from collections import defaultdict

from claimboard.board.core.inbox_kinds import DECISIONS
from claimboard.board.storage.transaction import Tx


def stamps(tx: Tx, ids: list[str]) -> dict[str, str]:
    """By task. A stamp changes with all that a move could end: a run, a person's hold, an item in the Inbox."""
    waiting = defaultdict(list)
    for item in tx.all(
        "SELECT id, task_id FROM inbox_items WHERE task_id IN :ids AND kind IN :kinds AND closed_at IS NULL",
        ids=ids,
        kinds=[kind.name for kind in DECISIONS],
    ):
        waiting[item.task_id].append(item.id)
    stamped = {}
    for task in tx.all("SELECT id, status, attempts, assignee_id FROM tasks WHERE id IN :ids", ids=ids):
        parts = [task.status, task.attempts, task.assignee_id, *sorted(waiting[task.id])]
        stamped[task.id] = " ".join(str(part) for part in parts if part)
    return stamped
