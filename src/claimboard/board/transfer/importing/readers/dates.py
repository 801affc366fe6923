"""Dates as trackers and spreadsheets spell them. One without a zone is taken as UTC."""

import re
from datetime import UTC, datetime, time, timedelta, timezone
from functools import cache
from typing import Literal

from dateutil import parser

from claimboard.board.basics.shapes import can_be_due
from claimboard.board.transfer.importing.drafts import BadFile, Reading
from claimboard.board.transfer.importing.readers import months

DateOrder = Literal["day-first", "month-first"]

_DAY_AND_MONTH = re.compile(
    r"(?i)(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* +)?(\d\d?)([/. -])(\d\d?)\2\d{2,4}\b"
)
_SERIAL = re.compile(r"[3-7]\d{4}(\.\d+)?")
_SERIAL_ZERO = datetime(1899, 12, 30, tzinfo=UTC)
# JavaScript's "GMT+0200 (Central European Summer Time)", whose sign dateutil would reverse.
_JAVASCRIPT_ZONE = re.compile(r"(?:GMT|UTC)(?=[+-]\d)|\s*\(.{0,80}\)$")
_EXACT = re.compile(r"\dT[\d:.]+(Z|[+-][\d:]+)$")
_TWO_DEFAULTS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))


def read_dates(reading: Reading, order: DateOrder | None) -> None:
    """Fills in each draft's `due_at` and `created_at`."""
    day_first = (order or _order_in(reading)) == "day-first"
    parse = cache(lambda text: _parse(text, day_first))
    for draft in reading.drafts:
        draft.due_at, draft.created_at = parse(draft.due), parse(draft.created)
        # Trackers and spreadsheets write a bare day as its midnight. A task is due at the day's end.
        if draft.due_at and draft.due_at.time() == time.min and not _EXACT.search(draft.due):
            draft.due_at = draft.due_at.replace(hour=23, minute=59, second=59)
        if draft.due and not draft.due_at:
            reading.note("The due date could not be read, and is left out", draft, draft.due)
        if draft.created and not draft.created_at:
            reading.note("The creation date could not be read, and is left out", draft, draft.created)


def _order_in(reading: Reading) -> DateOrder:
    """One date such as 25/03/2027 settles the order for its whole file."""
    shown: set[DateOrder] = set()
    doubtful = ""
    for draft in reading.drafts:
        for text in (draft.due, draft.created):
            if not (match := _DAY_AND_MONTH.match(text)):
                continue
            first, second = int(match[1]), int(match[3])
            if second > 12:
                shown.add("month-first")
            elif first > 12 or match[2] == ".":
                shown.add("day-first")
            elif first != second:
                doubtful = doubtful or f"The date {match[0]} at {draft.place}"
    if doubtful and len(shown) != 1:
        raise BadFile(
            f"{doubtful} may have its day or its month first.",
            "Pass --date-order day-first or month-first (dateOrder in the API, Dates in the web form), "
            "or write it as 2027-01-31.",
        )
    return "day-first" if "day-first" in shown else "month-first"


def _parse(text: str, day_first: bool) -> datetime | None:
    if not text or len(text) > 120:
        return None
    if _SERIAL.fullmatch(text):
        return _SERIAL_ZERO + timedelta(seconds=round(float(text) * 86400))
    try:
        moment = _spelled(text, day_first)
        moment = moment.replace(tzinfo=moment.tzinfo or UTC)
        return moment.astimezone(UTC) if can_be_due(moment) else None
    except (ValueError, OverflowError):
        return None


def _spelled(text: str, day_first: bool) -> datetime:
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        text = _JAVASCRIPT_ZONE.sub("", text)
    try:
        return _in_words(text, day_first)
    except ValueError:
        return _in_words(months.in_english(text), day_first)


def _in_words(text: str, day_first: bool) -> datetime:
    day_first = day_first and bool(_DAY_AND_MONTH.match(text))
    # dateutil takes what is missing from its default, so only a whole date is the same under two.
    one, other = (parser.parse(text, default=d, dayfirst=day_first, tzinfos=_zone) for d in _TWO_DEFAULTS)
    if one != other:
        raise ValueError("not a whole date")
    return one


def _zone(name: str | None, offset: int | None) -> timezone:
    if name and offset is None:
        raise ValueError("zone abbreviations are ambiguous")
    return timezone(timedelta(seconds=offset or 0))
