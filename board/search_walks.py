"""The queries behind `search`. Each walks one index, newest first, and tests the rest until it has a page.

The words have an index, and so has each filter, with and without a status. Walking a common one in search of
a rare one would read the whole board, so a sample of each decides which is walked: the one whose newest hundred
reach furthest back.
"""

from dataclasses import dataclass
from typing import Any

from board.tables.tasks import CAN_BE_DUE, Task
from board.tasks import CARD_COLUMNS
from board.transaction import Tx
from board.words import MATCHING_ENTRIES, full_text_query

SAMPLE = 100
WHOLE_BOARD = "tasks WHERE workspace_id = :workspace"
INDEXES = {
    "project": f"{WHOLE_BOARD} AND project = :project",
    "label": "task_labels WHERE workspace_id = :workspace AND label = :label",
    "assignee": "tasks WHERE assignee_id = :assignee",
    "parent": "tasks WHERE parent_id = :parent",
}
TESTS = {
    "status": "t.status = :status",
    "project": "t.project = :project",
    "label": f"EXISTS (SELECT 1 FROM {INDEXES['label']} AND number = t.number)",
    "assignee": "t.assignee_id = :assignee",
    "parent": "t.parent_id = :parent",
    "due_before": f"t.due_at < :due_before AND {CAN_BE_DUE}",
}
MATCH_COLUMNS = f"e.id AS entry, e.subject_id, {CARD_COLUMNS}"


@dataclass(frozen=True)
class Wanted:
    filters: dict[str, Any]
    words: list[str]
    limit: int

    @property
    def includes_decisions(self) -> bool:
        """A project is the one filter that they have too."""
        return self.filters.keys() <= {"project"}

    @property
    def values(self) -> dict[str, Any]:
        patterns = {f"word_{at}": f"% {word}%" for at, word in enumerate(self.words)}
        return self.filters | patterns | {"limit": self.limit}

    @property
    def passes_filters(self) -> str:
        return " AND ".join(TESTS[name] for name in self.filters) or "TRUE"

    @property
    def has_words(self) -> str:
        return " AND ".join(f"' ' || e.words LIKE :word_{at}" for at in range(len(self.words)))


def tasks(tx: Tx, wanted: Wanted, before: int) -> list[Task]:
    """The tasks that pass the filters. `before` is the number of the last one that was shown."""
    if "due_before" in wanted.filters:
        return _most_overdue(tx, wanted, before)
    walk, _ = _sparsest(tx, wanted, before)
    return tx.all(
        f"""SELECT {CARD_COLUMNS} FROM ({walk}) AS w CROSS JOIN tasks t
            WHERE t.workspace_id = :workspace AND t.number = w.number AND {wanted.passes_filters}
            ORDER BY w.number DESC LIMIT :limit""",
        below=before,
        **wanted.values,
    )


def matches(tx: Tx, wanted: Wanted, before: int) -> list[Any]:
    """The search entries that have the words, with their tasks' columns. `before` is the last entry shown."""
    if not wanted.words:
        return []
    source, is_match, entry = MATCHING_ENTRIES[tx.dialect]
    values = wanted.values | {"words": full_text_query(tx, wanted.words), "before": before}
    # Entries are made in the order of their tasks' numbers, so a place in one order is a place in the other.
    below = tx.value(
        "SELECT t.number FROM search_entries e JOIN tasks t ON t.id = e.subject_id WHERE e.id = :before",
        **values,
    )
    values["below"] = below or 2**62
    walk, reach = _sparsest(tx, wanted, values["below"])
    words_are_sparser = reach and tx.value(
        f"""SELECT coalesce((SELECT {entry} FROM {source} WHERE {is_match} AND {entry} < :before
                             ORDER BY {entry} DESC LIMIT 1 OFFSET {SAMPLE}), 0) <= e.id
            FROM tasks t JOIN search_entries e ON e.subject_id = t.id
            WHERE t.workspace_id = :workspace AND t.number = :reach""",
        reach=reach,
        **values,
    )
    if words_are_sparser:
        passes = wanted.passes_filters
        if wanted.filters.keys() == {"project"}:
            passes = "coalesce(t.project, (SELECT project FROM notes WHERE id = e.subject_id)) = :project"
        return tx.all(
            f"""SELECT {MATCH_COLUMNS} FROM {source} LEFT JOIN tasks t ON t.id = e.subject_id
                WHERE {is_match} AND {entry} < :before AND e.workspace_id = :workspace AND {passes}
                ORDER BY {entry} DESC LIMIT :limit""",
            **values,
        )
    found = tx.all(
        f"""SELECT {MATCH_COLUMNS} FROM ({walk}) AS w CROSS JOIN tasks t CROSS JOIN search_entries e
            WHERE t.workspace_id = :workspace AND t.number = w.number AND {wanted.passes_filters}
              AND e.subject_id = t.id AND e.id < :before AND {wanted.has_words}
            ORDER BY w.number DESC LIMIT :limit""",
        **values,
    )
    if wanted.includes_decisions:
        found += tx.all(
            f"""SELECT e.id AS entry, e.subject_id, NULL AS id FROM notes n CROSS JOIN search_entries e
                WHERE n.workspace_id = :workspace AND n.kind = 'decision'
                  {"AND n.project = :project" if wanted.filters else ""}
                  AND e.subject_id = n.id AND e.id < :before AND {wanted.has_words}
                ORDER BY n.id DESC LIMIT :limit""",
            **values,
        )
    return sorted(found, key=lambda match: -match.entry)[: wanted.limit]


def _sparsest(tx: Tx, wanted: Wanted, below: int) -> tuple[str, int]:
    """A query for the numbers in one filter's index, and the number that its sample reaches, or 0 if it runs out."""
    status = "AND status = :status" if "status" in wanted.filters else ""
    indexes = [INDEXES[name] for name in wanted.filters if name in INDEXES] or [WHOLE_BOARD]
    reaches = {}
    for index in indexes:
        walk = f"SELECT number FROM {index} {status} AND number < :below"
        sample = f"{walk} ORDER BY number DESC LIMIT 1 OFFSET {SAMPLE}"
        reaches[walk] = tx.value(sample, below=below, **wanted.filters) or 0
    return min(reaches.items(), key=lambda choice: choice[1])


def _most_overdue(tx: Tx, wanted: Wanted, before: int) -> list[Task]:
    last = tx.value(f"SELECT due_at FROM {WHOLE_BOARD} AND number = :before", before=before)
    return tx.all(
        f"""SELECT {CARD_COLUMNS} FROM tasks t WHERE workspace_id = :workspace AND {wanted.passes_filters}
            AND (due_at, number) > (:last, :before) ORDER BY due_at, number LIMIT :limit""",
        last=-1e9 if last is None else last,
        before=before,
        **wanted.values,
    )
