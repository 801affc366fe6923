"""CSV from a spreadsheet, Jira, Linear or this board. Columns are found by name."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, islice, pairwise

from claimboard.board.basics.shapes import MAX_TEXT
from claimboard.board.transfer.exporting import formulas
from claimboard.board.transfer.importing import vocabulary
from claimboard.board.transfer.importing.drafts import (
    MAX_LINES,
    BadFile,
    Draft,
    Reading,
    describe,
    excerpt,
    one_line,
    too_large,
)
from claimboard.board.transfer.importing.readers.lists import starts_an_item

_SEPARATORS = ",;\t|"
_LINES_ABOVE_HEADER = 20
# Where several columns have one role, the first spelling here wins.
_COLUMNS = vocabulary.by_spelling(
    {
        "title": "title, summary, task name, task title, task, name, subject, card name, item, todo",
        "description": "description, details, body, notes, note, card description, acceptance criteria",
        "id": "issue key, key, id, issue id, task id, identifier, number, ref, no, uuid",
        "status": "status, state",
        "category": "status category",
        "resolution": "resolution",
        "ticked": "done, complete, completed, finished, completed at",
        "priority": "priority, prio",
        "labels": "labels, label, tags, tag",
        "project": "project, project name",
        "due": "due, due date, due at, due on, due by, deadline",
        "created": "created, created at, created on, created date, date created",
        "parent": "parent key, parent, parent id, parent issue, parent task, epic link,"
        "custom field (epic link)",
        "depends_on": "depends on, dependencies, blocked by, inward issue link (blocks)",
        "blocks": "blocks, blocking, outward issue link (blocks)",
    }
)
_RANK = {name: rank for rank, name in enumerate(_COLUMNS)}
_ALSO_VALUES = {"task", "item", "note", "todo", "done", "complete", "completed", "finished", "no", "blocking"}
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_REPEATABLE = {"description", "id", "labels", "parent", "depends_on", "blocks"}

csv.field_size_limit(10 * MAX_TEXT)  # The longest description, with its guards, passes the usual limit.


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    names: list[str]

    @property
    def roles(self) -> set[str]:
        return {_COLUMNS[name] for name in map(vocabulary.fold, self.names) if name in _COLUMNS}

    @property
    def may_be_a_row(self) -> bool:
        return _ALSO_VALUES.issuperset(_COLUMNS.keys() & map(vocabulary.fold, self.names))


def looks_like_table(text: str) -> bool:
    header = _find_header(text)
    if header is None:
        return False
    lines = _first_lines(text)
    if any(map(starts_an_item, lines[: header.line])):
        return False
    below = [line for line in lines[header.line :] if line.strip()]
    aligned = len(header.names) > 1 and bool(below) and all(header.separator in line for line in below)
    return len(header.roles) > 1 or ("title" in header.roles and aligned)


def read_table(text: str) -> Reading:
    header = _find_header(text)
    if header is None or "title" not in header.roles:
        found = header.separator.join(header.names) if header else text
        raise BadFile(
            f"The table has no title column; it starts with “{excerpt(found)}”.",
            "Give it a header row, and call the column of task titles Title.",
        )
    names = [vocabulary.fold(name) for name in header.names]
    source = (
        "jira" if "issuekey" in names else "linear" if {"id", "team", "cyclenumber"} <= {*names} else "csv"
    )
    reading = Reading(source, id_prefix="" if source == "csv" else f"{source}:")
    roles = _roles_by_column(names)
    for number, line in enumerate(_first_lines(text)[: header.line - 1], 1):
        if line.strip(f'{_SEPARATORS}" '):
            reading.skip("It stands above the header", f"line {number}", line)
    for (place, cells), following in pairwise(chain(_rows(text, header), [("", {})])):
        row: defaultdict[str, dict[int, str]] = defaultdict(dict)
        for index in sorted(cells.keys() & roles.keys(), key=lambda index: (_RANK[names[index]], index)):
            row[roles[index]][index] = cells[index]
        draft = _draft(place, row, header)
        draft.global_id = _global_id(draft, reading)
        if draft.global_id and draft.title and not one_line(draft.title):
            draft.title = draft.ref  # Or a task whose title is all control characters would be lost.
        title = vocabulary.fold(draft.title[:40])
        if _COLUMNS.get(title) == "title" and all(
            vocabulary.fold(cell) == names[i] for i, cell in cells.items()
        ):
            reading.skip("It repeats the header", place)
        elif not (following[0] or draft.global_id) and title in ("total", "totals", "grandtotal", "sum"):
            reading.skip("A totals row is not a task", place)
        else:
            reading.add(draft)
            unmapped = (excerpt(header.names[i]) or f"column {i + 1}" for i in cells if i not in roles)
            reading.unmapped_fields.update(dict.fromkeys(unmapped, 1))
    return reading


def _first_lines(text: str) -> list[str]:
    return text[:200_000].split("\n")[:_LINES_ABOVE_HEADER]


def _find_header(text: str) -> Header | None:
    """The first line that, cut at one of the separators, names the most columns that are known."""
    lines = _first_lines(text)
    candidates: list[Header] = []
    for separator in _SEPARATORS:
        widest = 0
        for number, line in enumerate(lines, 1):
            cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
            header = Header(number, separator, [name.strip() for name in cells])
            width = sum(map(bool, header.names))
            # A row may hold "Task" or "Done" too. But titles are narrower than their table, and headers are not.
            could_be_header = header.roles and (width > widest or len(header.roles) > 2)
            has_rival = width <= widest or any(len(earlier.roles) > 1 for earlier in candidates)
            if could_be_header and not (has_rival and header.may_be_a_row):
                candidates.append(header)
            widest = max(widest, width)
    return max(
        candidates, key=lambda each: (len(each.roles), "title" in each.roles, -each.line), default=None
    )


def _roles_by_column(names: list[str]) -> dict[int, str]:
    roles: dict[int, str] = {}
    for _, index in sorted((_RANK[name], index) for index, name in enumerate(names) if name in _COLUMNS):
        role = _COLUMNS[names[index]]
        if role in _REPEATABLE or role not in roles.values():
            roles[index] = role
    return roles


def _rows(text: str, header: Header) -> Iterator[tuple[str, dict[int, str]]]:
    """Each row's place, and by column those of its cells that are not empty."""
    body = islice(io.StringIO(text), header.line, None)
    reader = csv.reader(body, delimiter=header.separator, skipinitialspace=True, strict=True)
    width = len(header.names)
    place = f"line {header.line + 1}"
    try:
        for count, raw in enumerate(reader):
            if count == MAX_LINES:
                raise too_large(f"{MAX_LINES:,} rows of a table")
            cells = [formulas.unguarded(cell).strip() for cell in raw]
            if any(cells[width:]):
                raise csv.Error(f"it has {len(cells)} cells, and the header has {width}")
            if any(cell.strip("-:") for cell in cells):
                yield place, {index: cell for index, cell in enumerate(cells) if cell}
            place = f"line {header.line + reader.line_num + 1}"
    except csv.Error as error:
        raise BadFile(
            f"The row at {place} cannot be read: {error}.",
            f"Put double quotes round each cell that holds {header.separator!r}, a quote or a line break, "
            "close them, and double each quote inside.",
        ) from error


def _draft(place: str, row: defaultdict[str, dict[int, str]], header: Header) -> Draft:
    def first(role: str) -> str:
        return next(iter(row[role].values()), "")

    def listed(role: str) -> list[str]:
        parts = (part.strip() for cell in row[role].values() for part in re.split(r"[,;\n]", cell))
        return [part for part in parts if part]

    ids = list(map(_id, row["id"].values()))
    further_texts = [(header.names[index], text) for index, text in row["description"].items()][1:]
    return Draft(
        place=place,
        ref=ids[0] if ids else "",
        aliases=ids[1:],
        title=first("title"),
        description=describe(first("description"), further_texts),
        status=_status(first("status"), first("category"), first("resolution"), first("ticked")),
        priority=first("priority"),
        labels=listed("labels"),
        project=first("project"),
        due=first("due"),
        created=first("created"),
        parent=_id(first("parent")),
        depends_on=list(map(_id, listed("depends_on"))),
        blocks=list(map(_id, listed("blocks"))),
    )


def _global_id(draft: Draft, reading: Reading) -> str:
    if reading.id_prefix and draft.ref:
        return reading.id_prefix + draft.ref
    return next(filter(_UUID.fullmatch, [draft.ref, *draft.aliases]), "")


def _id(cell: str) -> str:
    """Spreadsheets take an id for a number, and may save 12 as 12.0, or 10001 as 10,001."""
    text = unicodedata.normalize("NFKC", cell)
    if re.fullmatch(r"\d{1,3}([,. ]\d{3})+", text):
        return re.sub(r"\D", "", text)
    return text.removesuffix(".0") if re.fullmatch(r"\d+\.0", text) else text


def _status(status: str, category: str, resolution: str, ticked: str) -> str:
    if vocabulary.status(resolution) == "dropped":
        return resolution
    if status and vocabulary.status(status):
        return status
    # A `Completed` column holds a tick, or the date on which the work was finished.
    if ticked and (
        meaning := vocabulary.tick(ticked) or (re.search(r"\d{4}|\d[/.]\d+[/.]\d", ticked) and "done")
    ):
        return meaning
    return category or status or ticked
