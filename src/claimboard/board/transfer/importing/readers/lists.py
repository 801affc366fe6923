"""A pasted or Markdown list.

Read line by line and not as CommonMark, which knows neither `•` nor a list without bullets, and takes
an indented paste for code.
"""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from claimboard.board.transfer.importing import vocabulary
from claimboard.board.transfer.importing.drafts import Draft, Reading, one_line, printable

_ITEM = re.compile(
    r"(?P<bullet>(?:[-*+\u2013\u2014]|\(?\d{1,6}(?:\.\d{1,3})*[.)]|\d{1,3}(?:\.\d{1,3}){1,5}\t|[a-z][.)])"
    r"(?:\s+|$)|[•◦▪▫‣●○■·\uf0b7]\s*|-(?=[^\W\d]|\[))?"
    r"(?:\[\s{0,2}(?P<box>[xX✓/~-]?)\s?\](?![(:\[])(?P<optional>\\?\*(?=\s))?\s*|(?P<glyph>[☐⬜☑☒✅✓✔])\ufe0f?\s*)?"
)
_BOXES = {"": "todo", "☐": "todo", "⬜": "todo", "/": "doing", "~": "doing", "-": "dropped"}
# A first line that only says what follows, as the header of a column that was pasted does.
_NAMES_OF_A_LIST = re.compile("title|summary|name|task(s|name|list)?|todo(s|list)?")
# A tick such as ✅ also decorates prose, so it counts as a checkbox only beside drawn boxes.
_TYPED_BOX, _DRAWN_BOX = re.compile(r"[\[☐☑☒]"), re.compile("[☐⬜☑☒]")
_KIRO_REFERENCE = re.compile(r"(?m)^[ \t]*- [_*]Requirements?: ")
_HEADING = re.compile(r"#{1,6}(?:\s+(.*)|$)")
_RULE = re.compile(r"([-*_=])(?: ?\1){2,}")
_FENCE = re.compile(r"```(?!.*`)|~~~")
_FRONT_MATTER = re.compile(r"---\n(?:[\w-]+:.*\n(?:[ \t].*\n)*)+---\n")


@dataclass(frozen=True, slots=True)
class _Line:
    number: int
    indent: int
    text: str
    kind: Literal["item", "heading", "plain", "bullet", "code", "blank"]
    status: str = ""
    level: int = 0
    marker: str = ""  # An item's bullet and box, as they were written.
    is_optional: bool = False


def starts_an_item(line: str) -> bool:
    return _classify(0, line).kind == "item"


def read_list(text: str) -> Reading:
    reading = Reading("list")
    headings: list[_Line] = []
    open_items: list[tuple[int, Draft]] = []
    notes: dict[str, list[str]] = {}
    drafts = []
    after_blank = True
    lines = _only_checkboxes(list(_lines(printable(text))))
    for line in _settle_plain_lines(_as_kiro_means(lines) if _KIRO_REFERENCE.search(text) else lines):
        place = f"line {line.number}"
        if line.kind == "heading":
            headings = [*(above for above in headings if above.level < line.level), line]
            open_items.clear()
            reading.skip("A heading is not a task", place, line.text)
        elif line.kind == "item":
            # One space of difference is a slip of the hand, not a level.
            while open_items and open_items[-1][0] > line.indent - 2:
                open_items.pop()
            drafts.append(_draft(line, headings, open_items[-1][1] if open_items else None))
            open_items.append((line.indent, drafts[-1]))
        elif line.kind == "blank":
            if open_items and open_items[-1][1].ref in notes:
                notes[open_items[-1][1].ref].append("")
        elif owner := _owner(line, open_items, after_blank):
            notes.setdefault(owner.ref, []).append(" " * line.indent + line.text)
        else:
            open_items.clear()
            is_bullet = line.kind == "bullet"
            what = "In a list with checkboxes, a plain bullet" if is_bullet else "Text between the items"
            reading.skip(f"{what} is not a task", place, line.text)
        after_blank = line.kind == "blank"
    for draft in drafts:
        draft.description = textwrap.dedent("\n".join(notes[draft.ref])) if draft.ref in notes else ""
        reading.add(draft)
    return reading


def _draft(line: _Line, headings: list[_Line], parent: Draft | None) -> Draft:
    """A heading such as "Done" gives its items their status; any other is kept as their label."""
    statuses = [heading.text for heading in headings if vocabulary.status(heading.text)]
    topics = [heading.text for heading in headings if not vocabulary.status(heading.text)]
    inherited = parent.status if parent else statuses[-1] if statuses else ""
    # An empty box says only that the work is not finished, which is true of a backlog too.
    unticked = line.status == "todo" and vocabulary.status(inherited) not in ("done", "dropped")
    title, status = line.text, inherited if unticked else line.status or inherited
    if struck := re.fullmatch(r"~~([^~]+)~~", title):
        title, status = struck[1], "done" if status == "done" else "dropped"
    return Draft(
        place=f"line {line.number}",
        ref=f"line {line.number}",
        title=title,
        status=status,
        labels=topics[-1:] + ["optional"] * line.is_optional,
        headings=list(filter(None, topics)),
        parent=parent.ref if parent else "",
    )


def _owner(line: _Line, open_items: list[tuple[int, Draft]], after_blank: bool) -> Draft | None:
    """The item that a line of text describes: the one it is indented under, or whose sentence it ends."""
    if open_items and not after_blank and line.text[:1].islower():
        return open_items[-1][1]
    above = next((draft for indent, draft in reversed(open_items) if indent < line.indent), None)
    # A plain bullet is often not indented under its checkbox.
    return above or (open_items[0][1] if open_items and not after_blank and line.kind == "bullet" else None)


def _lines(text: str) -> Iterator[_Line]:
    front_matter = _FRONT_MATTER.match(text)
    body_starts = front_matter[0].count("\n") if front_matter else 0
    closer = ""
    for number, raw in enumerate(text.split("\n"), 1):
        line = _classify(number, raw)
        verbatim = bool(closer) or number <= body_starts
        if closer:
            closer = "" if closer in raw else closer
        elif _FENCE.match(raw.lstrip()):
            verbatim, closer = True, raw.lstrip()[:3]
        elif raw.lstrip().startswith("<!--"):
            verbatim, closer = True, "" if "-->" in raw else "-->"
        yield _Line(number, line.indent, raw.strip(), "code") if verbatim and raw.strip() else line


def _classify(number: int, raw: str) -> _Line:
    text = raw.strip()
    indent = len(raw[: len(raw) - len(raw.lstrip())].expandtabs(4))
    if not text or _RULE.fullmatch(text):
        return _Line(number, indent, text, "blank")
    if heading := _HEADING.match(text):
        title = one_line(heading[1] or "").rstrip(" #")
        return _Line(number, indent, title, "heading", level=len(text) - len(text.lstrip("#")))
    marker = _ITEM.match(text)
    if not marker or not marker.end():
        return _Line(number, indent, text, "plain")
    box = marker["glyph"] or marker["box"]
    status = "" if box is None else _BOXES.get(box, "done")
    return _Line(
        number,
        indent,
        text[marker.end() :],
        "item",
        status,
        marker=marker[0],
        is_optional=bool(marker["optional"]),
    )


def _only_checkboxes(lines: list[_Line]) -> list[_Line]:
    """Where a list has checkboxes, its other bullets are notes, or a legend."""
    is_typed = any("[" in line.marker for line in lines)
    if not is_typed and not any(_DRAWN_BOX.search(line.marker) for line in lines):
        return lines
    return [
        replace(line, kind="bullet", text=line.marker + line.text)
        if line.kind == "item" and not (_TYPED_BOX.search(line.marker) if is_typed else line.status)
        else line
        for line in lines
    ]


def _as_kiro_means(lines: list[_Line]) -> list[_Line]:
    """Kiro marks work in progress with `[-]`, and need not indent task 2.1 under task 2."""
    meant, deeper, group = [], 0, ""
    for line in lines:
        if line.kind == "item":
            number = re.match(r"(\d+)\.(\d)?", line.text)
            deeper = 2 * bool(number and number[2] and number[1] == group and not line.indent)
            group = number[1] if number and not number[2] else group
        status = "doing" if line.status == "dropped" else line.status
        meant.append(
            replace(
                line, status=status, indent=line.indent + deeper * (line.kind == "item" or line.indent > 0)
            )
        )
    return meant


def _settle_plain_lines(lines: list[_Line]) -> Iterator[_Line]:
    """Decides whether each line without a bullet is a heading, a task, or only text."""
    margin = min((line.indent for line in lines if line.kind != "blank"), default=0)
    items = sum(line.kind == "item" for line in lines)
    plain = sum(
        line.kind == "plain" and line.indent == margin and line.text[-1] not in ".:" for line in lines
    )
    has_boxes = any(_TYPED_BOX.search(line.marker) or _DRAWN_BOX.search(line.marker) for line in lines)
    bulleted = items > 0 and (items >= plain or any(line.kind == "heading" for line in lines))
    first = next((line for line in lines if line.kind != "blank"), None)
    for line, below in zip(lines, [*lines[1:], _Line(0, 0, "", "blank")], strict=True):
        if line.kind != "plain":
            yield line
        elif line is first and _NAMES_OF_A_LIST.fullmatch(vocabulary.fold(line.text)):
            yield replace(line, kind="heading", text="", level=7)
        elif line.indent == margin and _reads_as_heading(line, below):
            yield replace(line, kind="heading", text=line.text.strip("*_: "), level=7)
        elif has_boxes:
            yield line
        elif not bulleted or (line.indent == margin and below.kind == "item" and below.indent > margin + 1):
            yield replace(line, kind="item")
        else:
            yield line


def _reads_as_heading(line: _Line, below: _Line) -> bool:
    underlined = below.kind == "blank" and below.text.startswith(("===", "---"))
    bold = re.fullmatch(r"\*\*[^*]+\*\*:?", line.text) is not None
    return underlined or bold or (line.text.endswith(":") and len(line.text.split()) <= 5)
