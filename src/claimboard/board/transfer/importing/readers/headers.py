"""Finds a table's header, and tells which field each of its columns holds."""

import csv
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from pydantic import AfterValidator, Field, StringConstraints

from claimboard.board.transfer.importing import vocabulary
from claimboard.board.transfer.importing.drafts import BadFile, excerpt
from claimboard.board.transfer.importing.readers.lists import starts_an_item

SEPARATORS = ",;\t|"
ISSUE_KEY = re.compile(r"[A-Z][A-Z0-9_]+-\d+")
_LINES_ABOVE_HEADER = 20
_RANK = {name: rank for rank, name in enumerate(vocabulary.COLUMNS)}
_REPEATABLE = {"description", "id", "labels", "parent", "depends_on", "blocks"}
# Names of columns that are as often a cell's value.
_ALSO_VALUES = vocabulary.by_spelling(
    {
        "type": "task, item, note, link, tâche, aufgabe, tarea, tarefa, taak, zadanie, задача",
        "status": "todo, done, complete, completed, finished, no, blocking, erledigt, archived",
    }
)
_FIELDS = {vocabulary.fold(field): field for field in vocabulary.COLUMNS.values() if field != "key"}

# The names that the user gave for some fields' columns. An empty one says that the table has no such column.
Chosen = Mapping[str, list[str]]


def chosen_in(pairs: list[str]) -> Chosen:
    chosen: dict[str, list[str]] = {}
    for pair in pairs:
        field, equals, name = pair.partition("=")
        if not equals or vocabulary.fold(field) not in _FIELDS:
            raise ValueError(f"must be FIELD=NAME, where FIELD is one of {', '.join(_FIELDS.values())}")
        chosen.setdefault(_FIELDS[vocabulary.fold(field)], []).extend(filter(None, [name.strip()]))
    return chosen


def _checked(pairs: list[str]) -> list[str]:
    chosen_in(pairs)
    return pairs


Columns = Annotated[
    list[Annotated[str, StringConstraints(max_length=200)]], Field(max_length=50), AfterValidator(_checked)
]


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: list[str]
    chosen: Chosen

    @cached_property
    def fields(self) -> dict[int, str]:
        """By column. Of several for one field, the one that counts most comes first."""
        named = {_spelling(name): field for field, names in self.chosen.items() for name in names}
        fields = {at: named[each] for at, name in enumerate(self.names) if (each := _spelling(name)) in named}
        known = [(at, field) for at, name in enumerate(self.names) if (field := vocabulary.column(name))]
        known.sort(key=lambda each: _RANK.get(vocabulary.fold(self.names[each[0]]), len(_RANK)))
        taken = set(self.chosen)
        for at, field in known:
            if at not in fields and field not in taken:
                fields[at] = field
                taken |= {field} - _REPEATABLE
        return fields

    @cached_property
    def roles(self) -> set[str]:
        return set(self.fields.values())

    @cached_property
    def missing(self) -> list[str]:
        """The names that the user gave, and that no column has."""
        present = set(map(_spelling, self.names))
        return [name for names in self.chosen.values() for name in names if _spelling(name) not in present]

    @property
    def may_be_a_row(self) -> bool:
        return all(vocabulary.fold(self.names[at]) in _ALSO_VALUES for at in self.fields)


def looks_like_table(text: str) -> bool:
    lines = first_lines(text)
    header = _find(lines, {})
    if header is None or any(map(starts_an_item, lines[: header.line])):
        return _is_an_export_of_issues(lines)
    below = [line for line in lines[header.line :] if line.strip()]
    aligned = len(header.names) > 1 and bool(below) and all(header.separator in line for line in below)
    return len(header.roles) > 1 or ("title" in header.roles and aligned) or _is_an_export_of_issues(lines)


def header_of(text: str, chosen: Chosen) -> Header:
    header = _find(first_lines(text), chosen)
    start = excerpt(header.separator.join(header.names) if header else text)
    if missing := header.missing if header else [name for names in chosen.values() for name in names]:
        raise BadFile(
            f"The table has no column called “{excerpt(missing[0])}”; it starts with “{start}”.",
            "Spell the column's name as the header row does.",
        )
    if header is None or "title" not in header.roles:
        raise BadFile(
            f"The table has no title column; it starts with “{start}”.",
            "Name its columns with --column title=NAME --column status=NAME (columns, in the API and the web "
            "form), or give it a header row with Title and Status.",
        )
    return header


def first_lines(text: str) -> list[str]:
    return text[:200_000].split("\n")[:_LINES_ABOVE_HEADER]


def _spelling(name: str) -> str:
    return vocabulary.fold(name) or name


def _cells(line: str, separator: str) -> list[str]:
    return [
        cell.strip()
        for cell in next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
    ]


def _find(lines: list[str], chosen: Chosen) -> Header | None:
    """The first line that, cut at one of the separators, names the most columns that are known."""
    candidates: list[Header] = []
    for separator in SEPARATORS:
        widest = 0
        for number, line in enumerate(lines, 1):
            header = Header(number, separator, _cells(line, separator), chosen)
            width = sum(map(bool, header.names))
            # A row may hold "Task" or "Done" too. But titles are narrower than their table, and headers are not.
            could_be_header = header.roles and (width > widest or len(header.roles) > 2)
            has_rival = width <= widest or any(len(earlier.roles) > 1 for earlier in candidates)
            if could_be_header and not (has_rival and header.may_be_a_row):
                candidates.append(header)
            widest = max(widest, width)
    return max(
        candidates,
        key=lambda each: (-len(each.missing), len(each.roles), "title" in each.roles, -each.line),
        default=None,
    )


def _is_an_export_of_issues(lines: list[str]) -> bool:
    """Even under a header in an unknown language, a row with a cell such as `OP-1` is no item of a list."""
    if len(lines) < 2 or starts_an_item(lines[0]):
        return False
    for separator in SEPARATORS:
        above, below = (_cells(line, separator) for line in lines[:2])
        if (
            len(above) > 2
            and any(map(ISSUE_KEY.fullmatch, below))
            and not any(map(ISSUE_KEY.fullmatch, above))
        ):
            return True
    return False
