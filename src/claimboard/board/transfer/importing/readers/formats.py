"""Tells which kind of file a text is, and reads it."""

import re
from collections.abc import Callable
from functools import partial
from pathlib import PurePath
from typing import Literal

from claimboard.board.transfer.importing.drafts import MAX_LINES, BadFile, Reading, excerpt, too_large
from claimboard.board.transfer.importing.readers import backlog_md
from claimboard.board.transfer.importing.readers.beads import read_beads
from claimboard.board.transfer.importing.readers.dates import DateOrder, read_dates
from claimboard.board.transfer.importing.readers.github import read_github
from claimboard.board.transfer.importing.readers.github_projects import read_project
from claimboard.board.transfer.importing.readers.headers import Chosen, looks_like_table
from claimboard.board.transfer.importing.readers.lists import read_list, starts_an_item
from claimboard.board.transfer.importing.readers.priorities import read_priorities
from claimboard.board.transfer.importing.readers.records import Record, parse_json
from claimboard.board.transfer.importing.readers.tables import read_table
from claimboard.board.transfer.importing.readers.taskmaster import read_taskmaster, tags_of
from claimboard.board.transfer.importing.readers.trello import is_trello, read_trello

Format = Literal["list", "csv", "json"]

_BY_SUFFIX: dict[str, Format] = {
    ".csv": "csv",
    ".tsv": "csv",
    ".json": "json",
    ".jsonl": "json",
    ".ndjson": "json",
}
# "[ ] Buy milk" and "[bug] Crash" open with a bracket too.
_OPENS_AS_JSON = re.compile(r'\s*(?://.*\n\s*){0,9}(?:\{\s*["}]|\[\s*\{|\[\s*\]\s*\Z)')
_TABLE_RULE = re.compile(r"(?m)^\| ?:?-+:? ?\|")
_BEADS_FIELDS = {"issue_type", "_type", "dependencies", "acceptance_criteria"}


def read(
    text: str,
    *,
    format: Format | None = None,
    filename: str = "",
    date_order: DateOrder | None = None,
    columns: Chosen | None = None,
) -> Reading:
    text = _without_fence(_with_plain_lines(text))
    if not text.strip():
        raise BadFile("There is nothing to import: the text is empty.", "Check the file, or what wrote it.")
    if not format and backlog_md.is_task_file(text):
        reading = backlog_md.read_task_files(text, filename)
    else:
        is_table = columns and not _OPENS_AS_JSON.match(text)
        format = format or ("csv" if is_table else _guess(text, PurePath(filename).suffix.lower()))
        readers: dict[Format, Callable[[str], Reading]] = {
            "list": _read_list,
            "csv": partial(read_table, chosen=columns or {}),
            "json": _read_json,
        }
        reading = readers[format](text)
    if columns and format != "csv":
        raise BadFile(f"Only a table has columns, and this is read as {reading.format}.", "Name no columns.")
    read_priorities(reading)
    read_dates(reading, date_order)
    return reading


def _with_plain_lines(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def _read_list(text: str) -> Reading:
    if text.count("\n") > MAX_LINES:
        raise too_large(f"{MAX_LINES:,} lines of a list")
    if "\0" in text:
        raise BadFile(
            "This is not text: it holds NUL characters.", "Check that it is the file that you meant."
        )
    return read_list(text)


def _without_fence(text: str) -> str:
    """Text copied from a chat comes inside a code fence. Its lines keep their numbers."""
    inner = text.strip()
    if inner.startswith("```") and inner.endswith("\n```") and inner.count("\n```") == 1:
        return re.sub("```.*", "", text.rstrip().removesuffix("```"), count=1)
    return text


def _guess(text: str, suffix: str) -> Format:
    if suffix in (".md", ".markdown"):
        is_table = _TABLE_RULE.search(text) and not any(map(starts_an_item, text.split("\n", MAX_LINES)))
        return "csv" if is_table else "list"
    if suffix in _BY_SUFFIX:
        return _BY_SUFFIX[suffix]
    return "json" if _OPENS_AS_JSON.match(text) else "csv" if looks_like_table(text) else "list"


def _read_json(text: str) -> Reading:
    values = list(parse_json(text))
    if isinstance(first := values[0][1], dict) and "claimboardExport" in first:
        raise BadFile("This is the export of a whole workspace.", "Pass its file to `claimboard import`.")
    if len(values) == 1 and tags_of(values[0][1]):
        return read_taskmaster(values[0][1])
    if len(values) == 1 and isinstance(first, dict) and (reading := _read_document(Record(first, "line 1"))):
        return reading
    if all(isinstance(value, list) for _, value in values):
        members = (member for _, page in values for member in page)
        placed = [(member, f"item {number}") for number, member in enumerate(members, 1)]
    else:
        placed = [(value, f"line {line}") for line, value in values]
    records = [Record(value, place) for value, place in placed]
    fields = {name.strip().lower() for value, _ in placed for name in value}
    if records and not fields & {"title", "_type"}:
        raise BadFile(
            f"The JSON is of no known kind: its outermost fields are “{excerpt(', '.join(records[0].fields))}”, "
            "and none is a title.",
            "Import a list of records with titles, Beads' issues.jsonl, Task Master's tasks.json, Trello's JSON, "
            "or the output of `gh issue list --json number,title,body,state,stateReason,labels,url` or "
            "`gh project item-list --format json`.",
        )
    is_beads = fields & _BEADS_FIELDS or ({"id", "status"} <= fields and "number" not in fields)
    return read_beads(records) if is_beads else read_github(records)


def _read_document(document: Record) -> Reading | None:
    """A file that is one object, which holds its tasks."""
    if is_trello(document):
        return read_trello(document)
    if document.holds_list("items"):
        return read_project(document)
    if isinstance(files := document.get("files"), dict) and len(document.fields) == 1:
        texts = {path: _with_plain_lines(document.as_text(text, "files")) for path, text in files.items()}
        return backlog_md.read_folder(texts)
    return None
