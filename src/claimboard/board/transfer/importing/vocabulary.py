"""Other tools' words for statuses and priorities."""

import re
import unicodedata
from functools import lru_cache

# Neither is a status on the board: no run holds imported work, and only dependencies block.
IN_PROGRESS = "in progress"
BLOCKED = "blocked"


@lru_cache(maxsize=4096)
def fold(word: str) -> str:
    """A word without its case, spacing and punctuation, so that `To Do` and `to-do` are one."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", word).casefold())


def by_spelling(spellings: dict[str, str]) -> dict[str, str]:
    """Maps each of a meaning's comma-separated spellings, folded, to that meaning."""
    return {fold(word): meaning for meaning, listed in spellings.items() for word in listed.split(",")}


_STATUSES = by_spelling(
    {
        "backlog": "backlog, deferred, triage, icebox, later, someday, on hold, paused, draft, idea",
        "todo": "todo, open, new, pending, ready, reopened, not started, unstarted, planned, next, up next,"
        "selected for development, incomplete, not done",
        IN_PROGRESS: "in progress, doing, started, active, wip, hooked, ongoing, in development, review,"
        "in review, code review, verifying, testing, in testing, qa, in qa",
        BLOCKED: "blocked, waiting, stuck",
        "done": "done, closed, complete, completed, resolved, fixed, finished, merged, shipped, released",
        "dropped": "dropped, cancelled, canceled, duplicate, won't do, won't fix, not planned, rejected,"
        "declined, abandoned, obsolete, invalid, cannot reproduce",
    }
)
_PRIORITIES = by_spelling(
    {
        "urgent": "urgent, highest, critical, blocker, very high, p0",
        "high": "high, major, important, p1",
        "normal": "normal, medium, med, no priority, none, p2",
        "low": "low, lowest, minor, trivial, very low, p3, p4",
    }
)
_SYMBOLS = {"": "todo", "✅": "done", "✓": "done", "✔": "done"}
_TICKS = by_spelling({"done": "true, yes, y, x, 1", "todo": "false, no, n, 0"})


def status(word: str) -> str | None:
    return _STATUSES.get(fold(word)) or _SYMBOLS.get(word.strip())


def tick(word: str) -> str | None:
    """The status that a cell in a column such as `Done?` stands for."""
    return _TICKS.get(fold(word)) or status(word)


def priority(word: str) -> str | None:
    """Bare numbers are unknown, as tools disagree on which end is highest; `1 - High` is high."""
    return _PRIORITIES.get(re.sub(r"^p?\d(?=\D)", "", fold(word)))
