"""The queries behind `search`. Each walks one index, newest first, and tests the rest until it has a page.

The words have an index, and so has each filter, with and without a status. Walking a common one in search of
a rare one would read the whole board, so a sample of each decides which is walked.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

from board.finding.words import MATCHING_ENTRIES, full_text_query
from board.storage.transaction import Tx
from board.tables.tasks import CAN_BE_DUE, Task
from board.tasks import CARD_COLUMNS

SAMPLE = 500
NO_BOUND = 2**62
WHOLE_BOARD = "tasks WHERE workspace_id = :workspace"
INDEXES = {
    "project": f"{WHOLE_BOARD} AND project = :project",
    "label": "task_labels WHERE workspace_id = :workspace AND label = :label",
    "assignee": "tasks WHERE assignee_id = :assignee",
    "parent": "tasks WHERE parent_id = :parent",
    # It is in another order, so it is read whole and sorted. The limit keeps a planner from walking the board.
    "due_before": f"""(SELECT number, status FROM {WHOLE_BOARD} AND due_at < :due_before AND {CAN_BE_DUE}
                       LIMIT {NO_BOUND}) AS due WHERE TRUE""",
}
# On the row `t`. Other tables are tested by a subquery for a value, since PostgreSQL would turn a join round.
TESTS = {
    "status": "t.status = :status",
    "project": "t.project = :project",
    "label": f"(SELECT TRUE FROM {INDEXES['label']} AND number = t.number)",
    "assignee": "t.assignee_id = :assignee",
    "parent": "t.parent_id = :parent",
    "due_before": f"t.due_at < :due_before AND {CAN_BE_DUE}",
}
TASK_ENTRIES = "search_entries e JOIN tasks t ON t.id = e.subject_id"
ENTRY_ID = "(SELECT id FROM search_entries WHERE subject_id = t.id)"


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
        each = " AND ".join(f"' ' || words LIKE :word_{at}" for at in range(len(self.words)))
        return f"(SELECT id < :before AND {each} FROM search_entries WHERE subject_id = t.id)"


class Walk(NamedTuple):
    """A query for the task numbers in one filter's index. The least of several is the sparsest."""

    sampled: int
    reach: int  # The number at which the sample ended.
    numbers: str


def tasks(tx: Tx, wanted: Wanted, before: int) -> list[Task]:
    """The tasks that pass the filters. `before` is the number of the last one that was shown."""
    if "due_before" in wanted.filters:
        return _most_overdue(tx, wanted, before)
    walks = _walks(wanted)
    numbers = walks[0] if len(walks) == 1 else _sparsest(tx, wanted, before).numbers
    return tx.all(
        f"""SELECT {CARD_COLUMNS} FROM ({numbers}) AS w CROSS JOIN tasks t
            WHERE t.workspace_id = :workspace AND t.number = w.number AND {wanted.passes_filters}
            ORDER BY w.number DESC LIMIT :limit""",
        below=before,
        **wanted.values,
    )


def matches(tx: Tx, wanted: Wanted, before: int) -> list[Any]:
    """The search entries that have the words, with their tasks' columns. `before` is the last entry shown.

    Entries are made in the order of their tasks' numbers, so a place in one order is a place in the other.
    """
    if not wanted.words:
        return []
    below = tx.value(f"SELECT t.number FROM {TASK_ENTRIES} WHERE e.id = :before", before=before) or NO_BOUND
    walk = _sparsest(tx, wanted, below)
    if tx.dialect == "sqlite":
        if _words_are_sparser(tx, wanted, walk, before):
            return _by_words(tx, wanted, before)
        found = _by_filter(tx, wanted, walk, before, range(below))
    else:  # PostgreSQL's index gives all the matches at once, so it is kept for words that the sample lacks.
        found = _by_filter(tx, wanted, walk, before, range(walk.reach, below))
        if len(found) < wanted.limit and walk.sampled == SAMPLE:
            return _by_words(tx, wanted, before)
    decisions = _decisions(tx, wanted, before) if wanted.includes_decisions else []
    return sorted([*found, *decisions], key=lambda match: -match.entry)[: wanted.limit]


def _walks(wanted: Wanted) -> list[str]:
    status = "AND status = :status" if "status" in wanted.filters else ""
    indexes = [INDEXES[name] for name in wanted.filters if name in INDEXES] or [WHOLE_BOARD]
    return [f"SELECT number FROM {index} {status} AND number < :below" for index in indexes]


def _sparsest(tx: Tx, wanted: Wanted, below: int) -> Walk:
    def sample(numbers: str) -> Walk:
        newest = tx.first(
            f"""SELECT count(*) AS size, coalesce(min(number), 0) AS reach
                FROM ({numbers} ORDER BY number DESC LIMIT {SAMPLE}) AS newest""",
            below=below,
            **wanted.filters,
        )
        return Walk(newest.size, newest.reach, numbers)

    return min(map(sample, _walks(wanted)))


def _words_are_sparser(tx: Tx, wanted: Wanted, walk: Walk, before: int) -> bool:
    """Counts the matches in the stretch that the walk's sample covers, which is all there is if it ran out."""
    reach = f"SELECT e.id FROM {TASK_ENTRIES} WHERE t.workspace_id = :workspace AND t.number = :reach"
    return not tx.value(
        f"""SELECT 1 FROM ({MATCHING_ENTRIES[tx.dialect]}) AS w WHERE w.id < :before AND w.id >= :oldest
            ORDER BY w.id DESC LIMIT 1 OFFSET :sampled""",
        words=full_text_query(tx, wanted.words),
        before=before,
        oldest=tx.value(reach, reach=walk.reach) if walk.sampled == SAMPLE else 0,
        sampled=walk.sampled,
    )


def _by_words(tx: Tx, wanted: Wanted, before: int) -> list[Any]:
    passes = wanted.passes_filters
    if wanted.filters.keys() == {"project"}:
        passes = "coalesce(t.project, (SELECT project FROM notes WHERE id = e.subject_id)) = :project"
    return tx.all(
        f"""SELECT e.id AS entry, e.subject_id, {CARD_COLUMNS}
            FROM ({MATCHING_ENTRIES[tx.dialect]}) AS w CROSS JOIN search_entries e
            LEFT JOIN tasks t ON t.id = e.subject_id
            WHERE w.id < :before AND e.id = w.id AND e.workspace_id = :workspace AND {passes}
            ORDER BY w.id DESC LIMIT :limit""",
        words=full_text_query(tx, wanted.words),
        before=before,
        **wanted.values,
    )


def _by_filter(tx: Tx, wanted: Wanted, walk: Walk, before: int, numbers: range) -> list[Any]:
    return tx.all(
        f"""SELECT {ENTRY_ID} AS entry, {CARD_COLUMNS} FROM ({walk.numbers} AND number >= :lowest) AS w
            CROSS JOIN tasks t
            WHERE t.workspace_id = :workspace AND t.number = w.number AND {wanted.passes_filters}
              AND {wanted.has_words}
            ORDER BY w.number DESC LIMIT :limit""",
        lowest=numbers.start,
        below=numbers.stop,
        before=before,
        **wanted.values,
    )


def _decisions(tx: Tx, wanted: Wanted, before: int) -> list[Any]:
    return tx.all(
        f"""SELECT {ENTRY_ID} AS entry, t.id AS subject_id, NULL AS id FROM notes t
            WHERE t.workspace_id = :workspace AND t.kind = 'decision' AND {wanted.passes_filters}
              AND {wanted.has_words}
            ORDER BY t.id DESC LIMIT :limit""",
        before=before,
        **wanted.values,
    )


def _most_overdue(tx: Tx, wanted: Wanted, before: int) -> list[Task]:
    last = tx.value(f"SELECT due_at FROM {WHOLE_BOARD} AND number = :before", before=before)
    return tx.all(
        f"""SELECT {CARD_COLUMNS} FROM tasks t WHERE workspace_id = :workspace AND {wanted.passes_filters}
            AND (due_at, number) > (:last, :before) ORDER BY due_at, number LIMIT :limit""",
        last=-1e9 if last is None else last,
        before=before,
        **wanted.values,
    )
