"""The full-text index. basics/folding.py says what its words are."""

import json

from claimboard.board.basics import folding
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

LONG = 20_000  # Characters.

# The offset keeps PostgreSQL from walking all the entries in order, in the hope of an early match.
MATCHING_ENTRIES = {
    "sqlite": "SELECT rowid AS id FROM search_index WHERE search_index MATCH :words",
    "postgresql": """SELECT id FROM search_entries
                     WHERE array_to_tsvector(string_to_array(words, ' ')) @@ CAST(:words AS tsquery)
                     OFFSET 0""",
}


def of_task(task: Task) -> str:
    return " ".join([task.title, task.description, task.project or "", *json.loads(task.labels)])


def index(tx: Tx, subject_id: str, text: str) -> None:
    tx.run(
        """INSERT INTO search_entries (workspace_id, subject_id, words, runs) VALUES (:workspace, :id, :words, :runs)
           ON CONFLICT (subject_id) DO UPDATE SET words = excluded.words, runs = excluded.runs""",
        id=subject_id,
        **folding.entry(text)._asdict(),
    )


def make_room(tx: Tx, task: Task) -> bool:
    """Empties a long entry that is to be replaced by another, since taking words out is as slow as putting them in."""
    if len(task.description) <= LONG:
        return False
    emptied = tx.run(
        f"UPDATE search_entries SET words = '' WHERE subject_id = :id AND length(words) > {LONG} AND words <> :words",
        id=task.id,
        words=folding.entry(of_task(task)).words,
    )
    return emptied > 0


def full_text_query(tx: Tx, words: list[str]) -> str:
    """Matches entries in which each word begins some word. Folded words hold no query syntax."""
    if tx.dialect == "sqlite":
        return " ".join(f'"{word}"*' for word in words)
    return " & ".join(f"'{word}':*" for word in words)
