"""Labels keep their spelling, and are matched in any letter case."""

from collections.abc import Iterable
from typing import Any

from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx


def key(label: str) -> str:
    """Keys are stored, so a change here needs a migration."""
    return label.casefold()


def rows(task: Task, labels: Iterable[str]) -> list[dict[str, Any]]:
    """What the index of labels holds for a task."""
    copied = {"task_id": task.id, "number": task.number, "status": task.status}
    spellings = {key(label): label for label in labels}
    return [copied | {"label": folded, "spelling": label} for folded, label in spellings.items()]


def in_use(tx: Tx, limit: int, start: str = "") -> list[str]:
    """In alphabetical order from `start`. It leaps from one label to the next, however many tasks have each."""
    ours = "FROM task_labels WHERE workspace_id = :workspace"
    return tx.column(
        f"""WITH RECURSIVE used(name, place) AS (
                SELECT (SELECT label {ours} AND label >= :start ORDER BY label LIMIT 1), 1
                UNION ALL SELECT (SELECT label {ours} AND label > name ORDER BY label LIMIT 1), place + 1
                FROM used WHERE name IS NOT NULL AND place < :limit)
            SELECT (SELECT spelling {ours} AND label = name ORDER BY number LIMIT 1)
            FROM used WHERE name IS NOT NULL ORDER BY place""",
        start=key(start),
        limit=limit,
    )
