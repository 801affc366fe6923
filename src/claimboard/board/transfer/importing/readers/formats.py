"""Tells which kind of file a text is, and reads it."""

import re
from pathlib import PurePath
from typing import Literal

from claimboard.board.transfer.importing.drafts import MAX_LINES, BadFile, Reading, too_large
from claimboard.board.transfer.importing.readers.beads import read_beads
from claimboard.board.transfer.importing.readers.dates import DateOrder, read_dates
from claimboard.board.transfer.importing.readers.github import read_github
from claimboard.board.transfer.importing.readers.lists import read_list, starts_an_item
from claimboard.board.transfer.importing.readers.records import Record, parse_json
from claimboard.board.transfer.importing.readers.tables import looks_like_table, read_table
from claimboard.board.transfer.importing.readers.taskmaster import read_taskmaster, tags_of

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
    text: str, *, format: Format | None = None, filename: str = "", date_order: DateOrder | None = None
) -> Reading:
    text = _without_fence(text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n"))
    if not text.strip():
        raise BadFile("There is nothing to import: the text is empty.", "Check the file, or what wrote it.")
    format = format or _guess(text, PurePath(filename).suffix.lower())
    if format == "list" and text.count("\n") > MAX_LINES:
        raise too_large(f"{MAX_LINES:,} lines of a list")
    if format == "list" and "\0" in text:
        raise BadFile(
            "This is not text: it holds NUL characters.", "Check that it is the file that you meant."
        )
    reading = {"list": read_list, "csv": read_table, "json": _read_json}[format](text)
    read_dates(reading, date_order)
    return reading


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
    if all(isinstance(value, list) for _, value in values):
        members = (member for _, page in values for member in page)
        placed = [(member, f"item {number}") for number, member in enumerate(members, 1)]
    else:
        placed = [(value, f"line {line}") for line, value in values]
    records = [Record(value, place) for value, place in placed]
    fields = {name for value, _ in placed for name in value}
    if records and not fields & {"title", "_type"}:
        raise BadFile(
            "No record in the JSON has a title.",
            "Import Beads' issues.jsonl, Task Master's tasks.json, or the output of "
            "`gh issue list --json number,title,body,state,stateReason,labels,url`.",
        )
    is_beads = fields & _BEADS_FIELDS or ({"id", "status"} <= fields and "number" not in fields)
    return read_beads(records) if is_beads else read_github(records)
