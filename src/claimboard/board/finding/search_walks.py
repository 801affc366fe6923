"""The queries behind `search`. Each walks one index, newest first, and tests the rest until it has a page.

The words have an index, and so has each filter, with and without a status. Walking a common one in search of
a rare one would read the whole board, so a sample of each decides which is walked.
"""

import heapq
import re
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from claimboard.board.basics.shapes import bad_cursor
from claimboard.board.core.tasks import CARD_COLUMNS
from claimboard.board.core.words import MATCHING_ENTRIES, full_text_query
from claimboard.board.storage.tables.tasks import CAN_BE_DUE, Task
from claimboard.board.storage.transaction import Tx

SAMPLE = 500
NO_BOUND = 10**17
# In the words' index, the last entry shown. In a filter's, the last task and the last decision.
CURSOR = re.compile(r"(?P<entry>[0-9]{1,18})|(?P<number>[0-9]{1,18}):(?P<decision>\w*)|")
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
    "label": f"(SELECT TRUE FROM {INDEXES['label']} AND number = {{number}})",
    "assignee": "t.assignee_id = :assignee",
    "parent": "t.parent_id = :parent",
    "due_before": f"t.due_at < :due_before AND {CAN_BE_DUE}",
}


@dataclass(frozen=True)
class Wanted:
    filters: dict[str, Any]
    words: list[str]
    phrases: list[str]
    limit: int

    @property
    def includes_decisions(self) -> bool:
        """A project is the one filter that they have too."""
        return self.filters.keys() <= {"project"}

    @property
    def values(self) -> dict[str, Any]:
        patterns = {f"word_{at}": f"% {word}%" for at, word in enumerate(self.words)}
        patterns |= {f"phrase_{at}": f"%{phrase}%" for at, phrase in enumerate(self.phrases)}
        return self.filters | patterns | {"limit": self.limit}

    def passes_filters(self, number: str = "t.number") -> str:
        """Given the number from a walk, a label is tested before the task's row is read."""
        return " AND ".join(TESTS[name].format(number=number) for name in self.filters) or "TRUE"

    @property
    def has_phrases(self) -> str:
        """On a row of search_entries. The index knows their pieces, but not the order of those."""
        return " AND ".join(f"runs LIKE :phrase_{at}" for at in range(len(self.phrases))) or "TRUE"

    @property
    def has_words(self) -> str:
        each = " AND ".join(f"' ' || words LIKE :word_{at}" for at in range(len(self.words)))
        return (
            f"(SELECT {each} AND {self.has_phrases} FROM search_entries WHERE subject_id = t.id)"
            if each
            else "TRUE"
        )


class Walk(NamedTuple):
    """A query for the task numbers in one filter's index. The least of several is the sparsest."""

    sampled: int
    reach: int  # The number at which the sample ended.
    numbers: str


class Match(NamedTuple):
    subject: Task | str  # A task, or the id of a decision.
    cursor: str


def tasks(tx: Tx, wanted: Wanted, before: int) -> list[Task]:
    """The tasks that pass the filters. `before` is the number of the last one that was shown."""
    if "due_before" in wanted.filters:
        return _most_overdue(tx, wanted, before)
    numbers, *others = _walks(wanted)
    if others:
        numbers = _sparsest(tx, wanted, before).numbers
    return _tasks_of(tx, wanted, numbers, 0, before)


def matches(tx: Tx, wanted: Wanted, cursor: str | None) -> list[Match]:
    """The tasks and decisions that have the words. A cursor keeps to the index that gave it, whose order it has."""
    place = CURSOR.fullmatch(cursor or "")
    if place is None:
        raise bad_cursor()
    if not wanted.words:
        return []
    if place["entry"] or (not cursor and _only_words_narrow(tx, wanted)):
        return _by_words(tx, wanted, int(place["entry"] or NO_BOUND))
    below, last_decision = int(place["number"] or NO_BOUND), place["decision"] or ""
    walk = _sparsest(tx, wanted, below)
    if not cursor and _words_are_sparser(tx, wanted, walk):
        return _by_words(tx, wanted, NO_BOUND)
    return _by_filter(tx, wanted, walk, below, last_decision)


def passes(tx: Tx, wanted: Wanted, task: Task) -> bool:
    """The filters, whatever its words are."""
    statement = f"SELECT 1 FROM tasks t WHERE t.id = :id AND {wanted.passes_filters()}"
    return bool(tx.value(statement, id=task.id, **wanted.filters))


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


def _only_words_narrow(tx: Tx, wanted: Wanted) -> bool:
    """The usual search needs no sample: it has no filter, and its workspace has most of the entries."""
    has_most = f"SELECT (SELECT max(id) FROM search_entries) <= 2 * (SELECT max(number) FROM {WHOLE_BOARD})"
    return tx.dialect == "sqlite" and not wanted.filters and bool(tx.value(has_most))


def _words_are_sparser(tx: Tx, wanted: Wanted, walk: Walk) -> bool:
    if tx.dialect == "postgresql":
        # Its index gives all the matches at once, so it is kept for words that are too rare in the sample.
        if walk.sampled < SAMPLE:
            return False
        return len(_tasks_of(tx, wanted, walk.numbers, walk.reach, NO_BOUND)) < wanted.limit
    # Entries are made in about the order of their tasks, so this counts the matches in the sample's stretch.
    oldest = walk.sampled == SAMPLE and tx.value(
        f"SELECT id FROM search_entries WHERE subject_id = (SELECT id FROM {WHOLE_BOARD} AND number = :reach)",
        reach=walk.reach,
    )
    return not tx.value(
        f"SELECT 1 FROM ({MATCHING_ENTRIES[tx.dialect]}) WHERE id >= :oldest ORDER BY id DESC LIMIT 1 OFFSET :sampled",
        words=full_text_query(tx, wanted.words),
        oldest=oldest or 0,
        sampled=walk.sampled,
    )


def _by_words(tx: Tx, wanted: Wanted, before: int) -> list[Match]:
    passes = wanted.passes_filters()
    if wanted.filters.keys() == {"project"}:
        passes = "coalesce(t.project, (SELECT project FROM notes WHERE id = e.subject_id)) = :project"
    rows = tx.all(
        f"""SELECT e.id AS entry, e.subject_id, {CARD_COLUMNS}
            FROM ({MATCHING_ENTRIES[tx.dialect]}) AS w CROSS JOIN search_entries e
            LEFT JOIN tasks t ON t.id = e.subject_id
            WHERE w.id < :before AND e.id = w.id AND e.workspace_id = :workspace AND {passes}
              AND {wanted.has_phrases}
            ORDER BY w.id DESC LIMIT :limit""",
        words=full_text_query(tx, wanted.words),
        before=before,
        **wanted.values,
    )
    return [Match(row if row.id else row.subject_id, str(row.entry)) for row in rows]


def _by_filter(tx: Tx, wanted: Wanted, walk: Walk, below: int, last_decision: str) -> list[Match]:
    found = _tasks_of(tx, wanted, walk.numbers, 0, below)
    decisions = []
    if wanted.includes_decisions:
        decisions = tx.column(
            f"""SELECT id FROM notes t WHERE workspace_id = :workspace AND kind = 'decision' AND id > :oldest
                  {"AND id < :last" if last_decision else ""} AND {wanted.passes_filters()} AND {wanted.has_words}
                ORDER BY id DESC LIMIT :limit""",
            # None that is older than a whole page of tasks would be on this page.
            oldest=f"dec_{min(map(_birth, found))}" if len(found) == wanted.limit else "",
            last=last_decision,
            **wanted.values,
        )
    merged = []
    for subject in islice(heapq.merge(found, decisions, key=_birth, reverse=True), wanted.limit):
        if isinstance(subject, str):
            last_decision = subject
        else:
            below = subject.number
        merged.append(Match(subject, f"{below}:{last_decision}"))
    return merged


def _tasks_of(tx: Tx, wanted: Wanted, numbers: str, lowest: int, below: int) -> list[Task]:
    return tx.all(
        f"""SELECT {CARD_COLUMNS} FROM ({numbers} AND number >= :lowest) AS w CROSS JOIN tasks t
            WHERE t.workspace_id = :workspace AND t.number = w.number AND {wanted.passes_filters("w.number")}
              AND {wanted.has_words}
            ORDER BY w.number DESC LIMIT :limit""",
        lowest=lowest,
        below=below,
        **wanted.values,
    )


def _birth(subject: Task | str) -> str:
    """Both kinds of id end in a UUID, which sorts by age."""
    return (subject if isinstance(subject, str) else subject.id).replace("-", "")[-32:]


def _most_overdue(tx: Tx, wanted: Wanted, before: int) -> list[Task]:
    last = tx.value(f"SELECT due_at FROM {WHOLE_BOARD} AND number = :before", before=before)
    return tx.all(
        f"""SELECT {CARD_COLUMNS} FROM tasks t WHERE workspace_id = :workspace AND {wanted.passes_filters()}
            AND (due_at, number) > (:last, :before) ORDER BY due_at, number LIMIT :limit""",
        last=-1e9 if last is None else last,
        before=before,
        **wanted.values,
    )
