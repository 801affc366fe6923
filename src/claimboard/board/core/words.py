"""The full-text index. Words are folded here, not by the databases, so that both find the same things."""

import json
import re
import unicodedata

from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

MAX_WORD = 60
ACCENTS = re.compile("[\u0300-\u036f\u1ab0-\u1aff\u1dc0-\u1dff\ufe00-\ufe0f]")
# Letters whose stroke or ligature Unicode does not take apart.
PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"})
# Scripts that are written without spaces, and emoji, count one character as a word.
SINGLES = "\u0e01-\u0e5b\u2600-\u27bf\u3041-\u30ff\u3400-\u9fff\U0001f300-\U0001faff\U00020000-\U0003ffff"
WORD = re.compile(rf"[{SINGLES}]|[^\W_{SINGLES}]+")

# The offset keeps PostgreSQL from walking all the entries in order, in the hope of an early match.
MATCHING_ENTRIES = {
    "sqlite": "SELECT rowid AS id FROM search_index WHERE search_index MATCH :words",
    "postgresql": """SELECT id FROM search_entries
                     WHERE array_to_tsvector(string_to_array(words, ' ')) @@ CAST(:words AS tsquery)
                     OFFSET 0""",
}


def fold(text: str) -> list[str]:
    """The distinct words, without case or accents."""
    plain = ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold()).translate(PLAIN_LETTERS)
    return list(dict.fromkeys(word[:MAX_WORD] for word in WORD.findall(plain)))


def of_task(task: Task) -> str:
    return " ".join([task.title, task.description, task.project or "", *json.loads(task.labels)])


def index(tx: Tx, subject_id: str, text: str) -> None:
    tx.run(
        """INSERT INTO search_entries (workspace_id, subject_id, words) VALUES (:workspace, :id, :words)
           ON CONFLICT (subject_id) DO UPDATE SET words = excluded.words""",
        id=subject_id,
        words=" ".join(fold(text)),
    )


def full_text_query(tx: Tx, words: list[str]) -> str:
    """Matches entries in which each word begins some word. Folded words hold no query syntax."""
    if tx.dialect == "sqlite":
        return " ".join(f'"{word}"*' for word in words)
    return " & ".join(f"'{word}':*" for word in words)
