"""The full-text index. basics/folding.py says what its words are."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from claimboard.board.basics import folding
from claimboard.board.storage.tables.tasks import Note, Task
from claimboard.board.storage.transaction import Tx

# In characters of the entries that go out and come in: taking words out is as slow as putting them in.
AT_ONCE = 10_000
IN_A_TRANSACTION = 100_000
PAGES_PER_MERGE = 4_000
FTS5_AUTOMERGE = 4  # Its default.

# The offset keeps PostgreSQL from walking all the entries in order, in the hope of an early match.
MATCHING_ENTRIES = {
    "sqlite": "SELECT rowid AS id FROM search_index WHERE search_index MATCH :words",
    "postgresql": """SELECT id FROM search_entries
                     WHERE array_to_tsvector(string_to_array(words, ' ')) @@ CAST(:words AS tsquery)
                     OFFSET 0""",
}


def of_task(task: Task) -> str:
    return " ".join([task.title, task.description, task.project or "", *json.loads(task.labels)])


def _of_subject(tx: Tx, id: str) -> str:
    if task := tx.first("SELECT title, description, project, labels FROM tasks WHERE id = :id", id=id):
        return of_task(task)
    return of_decision(tx.get(Note, id))


def of_decision(note: Note) -> str:
    return f"{note.text} {note.reason or ''}"


def index(tx: Tx, subject_id: str, text: str) -> bool:
    """False if that would take long, and is left to `index_long`. A new entry still takes its place in the order."""
    entry, stored = folding.entry(text), _stored(tx, subject_id)
    is_quick = stored == entry.words or len(stored or "") + len(entry.words) <= AT_ONCE
    if is_quick or stored is None:
        _write(tx, subject_id, entry if is_quick else entry._replace(words=""))
    return is_quick


def index_long(tx: Tx, subject_id: str) -> bool:
    """Does a transaction's worth towards a subject's entry. False once there is nothing left to do."""
    entry, stored = folding.entry(_of_subject(tx, subject_id)), _stored(tx, subject_id) or ""
    if stored == entry.words:
        return False
    if len(stored) > AT_ONCE and len(stored) + len(entry.words) > IN_A_TRANSACTION:
        # Until the next step it is found by its first words, which are its title's.
        entry = entry._replace(words=entry.words[:AT_ONCE].rstrip())
    with _no_merging(tx):
        _write(tx, subject_id, entry)
    return True


def merge(tx: Tx) -> bool:
    """Does a transaction's worth of the merging that `index_long` leaves out. False if there was none to do."""
    if tx.dialect != "sqlite":
        return False
    before = tx.value("SELECT total_changes()")
    _tell_fts5(tx, "merge", PAGES_PER_MERGE)
    return bool(tx.value("SELECT total_changes()") - before > 1)


@contextmanager
def _no_merging(tx: Tx) -> Iterator[None]:
    """For each page that FTS5 writes, it merges one for each level of its index, which makes a write 4 times slower."""
    if tx.dialect != "sqlite":
        yield
        return
    _tell_fts5(tx, "automerge", 0)
    yield
    tx.run("SAVEPOINT flushed")  # FTS5 writes what it has kept in memory.
    _tell_fts5(tx, "automerge", FTS5_AUTOMERGE)


def _tell_fts5(tx: Tx, command: str, value: int) -> None:
    tx.run("INSERT INTO search_index (search_index, rank) VALUES (:command, :n)", command=command, n=value)


def _stored(tx: Tx, subject_id: str) -> str | None:
    stored: str | None = tx.value("SELECT words FROM search_entries WHERE subject_id = :id", id=subject_id)
    return stored


def _write(tx: Tx, subject_id: str, entry: folding.Entry) -> None:
    tx.run(
        """INSERT INTO search_entries (workspace_id, subject_id, words, runs) VALUES (:workspace, :id, :words, :runs)
           ON CONFLICT (subject_id) DO UPDATE SET words = excluded.words, runs = excluded.runs""",
        id=subject_id,
        **entry._asdict(),
    )


def full_text_query(tx: Tx, words: list[str]) -> str:
    """Matches entries in which each word begins some word. Folded words hold no query syntax."""
    if tx.dialect == "sqlite":
        return " ".join(f'"{word}"*' for word in words)
    return " & ".join(f"'{word}':*" for word in words)
