"""Other tools' words for columns, statuses and priorities, in the languages of `words.toml`."""

import re
import tomllib
import unicodedata
from functools import lru_cache
from importlib.resources import files

# None is a status on the board: no run holds imported work, only dependencies block, and there is no archive.
IN_PROGRESS = "in progress"
BLOCKED = "blocked"
ARCHIVED = "archived"

LANGUAGES = tomllib.loads(files(__package__).joinpath("words.toml").read_text("utf-8"))


@lru_cache(maxsize=4096)
def fold(word: str) -> str:
    """A word without its case, accents, spacing and punctuation, so that `À faire` and `a-faire` are one."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", word).casefold())


def by_spelling(spellings: dict[str, str]) -> dict[str, str]:
    """Maps each of a meaning's comma-separated spellings, folded, to that meaning."""
    return {fold(word): meaning for meaning, listed in spellings.items() for word in listed.split(",")}


def _in_every_language(kind: str) -> dict[str, str]:
    return {
        word: meaning
        for language in LANGUAGES.values()
        for word, meaning in by_spelling(language.get(kind, {})).items()
    }


COLUMNS = _in_every_language("columns")
_STATUSES = _in_every_language("statuses")
_RESOLUTIONS = _STATUSES | _in_every_language("resolutions")
_PRIORITIES = _in_every_language("priorities")
_LINKS = _in_every_language("links")
NO_STATUS = set(_in_every_language("others"))
_SYMBOLS = {"": "todo", "✅": "done", "✓": "done", "✔": "done"}
_TICKS = by_spelling(
    {
        "done": "true, yes, y, x, 1, oui, vrai, ja, wahr, sí, verdadero, sim",
        "todo": "false, no, n, 0, non, faux, nein, falsch, falso, não, nee",
    }
)
_ORNAMENTS = re.compile(r"^\d{1,2}\W+|\(.*")


def column(name: str) -> str | None:
    """The field that a column of this name holds."""
    folded, bracket = fold(name), fold(name.partition("(")[2])
    if bracket == "blocks":
        return next((field for part, field in _LINKS.items() if part in folded), None)
    return "parent" if bracket == "epiclink" else COLUMNS.get(folded)


def status(word: str) -> str | None:
    return _STATUSES.get(fold(word)) or _SYMBOLS.get(word.strip())


def stage(name: str) -> str | None:
    """`status`, for what is known to state one, and may be dressed up as `3. Done` or `Done (March)`."""
    if meaning := status(name):
        return meaning
    bare = _ORNAMENTS.sub("", name[:200])
    return status(bare) if bare.strip() else None


def resolution(word: str) -> str | None:
    """`done` or `dropped`, if it says which."""
    meaning = _RESOLUTIONS.get(fold(word))
    return meaning if meaning in ("done", "dropped") else None


def tick(word: str) -> str | None:
    """The status that a cell in a column such as `Done?` stands for. It may hold the day of the tick."""
    is_date = re.search(r"\d{4}|\d[/.-][\w.]{1,12}[/.-]\d", word[:40])
    return _TICKS.get(fold(word)) or status(word) or ("done" if is_date else None)


def priority(word: str) -> str | None:
    """Bare numbers are unknown, as tools disagree on which end is highest; `1 - High` is high."""
    return _PRIORITIES.get(re.sub(r"^p?\d(?=\D)|(?<=\D)p\d$", "", fold(word)))
