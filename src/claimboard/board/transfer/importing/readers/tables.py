"""CSV from a spreadsheet, Jira, Linear or this board. Columns are found by name."""

import csv
import io
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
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
from claimboard.board.transfer.importing.readers import headers
from claimboard.board.transfer.importing.readers.headers import Chosen, Header
from claimboard.board.transfer.importing.readers.unknown_fields import may_hold_status

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_STATUS_FIELDS = {"status", "category", "ticked"}
_TOTALS = {"total", "totals", "grandtotal", "sum", "summe", "gesamt", "totale", "totaal"}
_CELLS_SAMPLED = 200

csv.field_size_limit(10 * MAX_TEXT)  # The longest description, with its guards, passes the usual limit.


def read_table(text: str, chosen: Chosen) -> Reading:
    header = headers.header_of(text, chosen)
    names = [vocabulary.fold(name) for name in header.names]
    source = (
        "jira" if "key" in header.roles else "linear" if {"id", "team", "cyclenumber"} <= {*names} else "csv"
    )
    reading = Reading(source, id_prefix="" if source == "csv" else f"{source}:")
    roles, may_hide_status = _with_status(text, header)
    for number, line in enumerate(headers.first_lines(text)[: header.line - 1], 1):
        if line.strip(f'{headers.SEPARATORS}" '):
            reading.skip("It stands above the header", f"line {number}", line)
    for (place, cells), following in pairwise(chain(_rows(text, header), [("", {})])):
        row: defaultdict[str, dict[int, str]] = defaultdict(dict)
        for index, role in roles.items():
            if index in cells:
                row[role][index] = cells[index]
        draft = _draft(place, row, header)
        draft.global_id = _global_id(draft, reading)
        if draft.global_id and draft.title and not one_line(draft.title):
            draft.title = draft.ref  # Or a task whose title is all control characters would be lost.
        title = vocabulary.fold(draft.title[:40])
        if title in names and all(vocabulary.fold(cell) == names[i] for i, cell in cells.items()):
            reading.skip("It repeats the header", place)
        elif title in _TOTALS and not following[0] and (not draft.global_id or draft.ref.isdigit()):
            reading.skip("A totals row is not a task", place)
        else:
            if may_hide_status and not draft.status:
                draft.status = "backlog"
                reading.note(
                    "No column is known as the status, so the task is in the backlog; "
                    "name it with the column option status=NAME, or say status= if there is none",
                    draft,
                )
            reading.add(draft)
            unmapped = (excerpt(header.names[i]) or f"column {i + 1}" for i in cells if i not in roles)
            reading.unmapped_fields.update(dict.fromkeys(unmapped, 1))
    return reading


def _with_status(text: str, header: Header) -> tuple[dict[int, str], bool]:
    """The field of each column, with a status that goes by another name; and whether one may yet be hidden."""
    if _STATUS_FIELDS & header.roles or "status" in header.chosen:
        return header.fields, False
    unknown = _sample_of_unknown_columns(text, header)
    meanings = {index: list(map(vocabulary.stage, cells)) for index, cells in unknown.items()}
    likely = [
        index
        for index, each in meanings.items()
        if re.search(r"(?i)status|\bstage\b", header.names[index])
        or "done" in each
        or each.count(None) * 2 < len(each)
    ]
    if len(likely) == 1:
        return header.fields | {likely[0]: "status"}, False
    is_suspect = (may_hold_status(header.names[index], cells) for index, cells in unknown.items())
    return header.fields, bool(likely) or any(is_suspect)


def _sample_of_unknown_columns(text: str, header: Header) -> dict[int, list[str]]:
    """The first cells that each has, however far down: a sheet may keep its finished rows at the end."""
    sample: defaultdict[int, list[str]] = defaultdict(list)
    wanted = set(range(len(header.names))) - header.fields.keys()
    for _, cells in _rows(text, header):
        if not wanted:
            break
        for index in wanted & cells.keys():
            sample[index].append(cells[index][:200])
            if len(sample[index]) == _CELLS_SAMPLED:
                wanted.remove(index)
    return sample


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

    ids = list(map(_id, [*row["key"].values(), *row["id"].values()]))
    further_texts = [(header.names[index], text) for index, text in row["description"].items()][1:]
    return Draft(
        place=place,
        ref=ids[0] if ids else "",
        aliases=ids[1:],
        title=first("title"),
        description=describe(first("description"), further_texts),
        status=_status(first("status"), first("category"), first("resolution"), first("ticked")),
        archived=vocabulary.tick(first("archived")) in ("done", vocabulary.ARCHIVED),
        url=first("url"),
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
    """Spreadsheets take an id for a number, and may save 12 as 12.0, or 10001 as 10,001 or 1.0001E+04."""
    text = unicodedata.normalize("NFKC", cell)
    if re.fullmatch(r"\d{1,3}([,. ]\d{3})+", text):
        return re.sub(r"\D", "", text)
    if re.fullmatch(r"\d(\.\d{1,15})?[eE]\+?(0?\d|1[0-4])", text) and float(text).is_integer():
        return str(int(float(text)))
    return text.removesuffix(".0") if re.fullmatch(r"\d+\.0", text) else text


def _status(status: str, category: str, resolution: str, ticked: str) -> str:
    """A word that is not known is passed on, and never becomes `todo` for lack of a tick."""
    resolved, tick = vocabulary.resolution(resolution), vocabulary.tick(ticked)
    if resolved == "dropped":
        return resolved
    if status and vocabulary.stage(status):
        return status
    if tick == "done":
        return tick
    if category and vocabulary.stage(category):
        return category
    return resolved or status or category or (ticked and (tick or ticked))
