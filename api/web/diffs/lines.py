"""A file's hunks as numbered lines of HTML, in which nothing is hidden and nothing changes places."""

import re
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from markupsafe import Markup, escape
from pygments import token
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_for_filename
from pygments.util import ClassNotFound
from unidiff.errors import UnidiffParseError
from unidiff.patch import PatchSet

from claimboard.board.basics import unseen

KINDS = {"+": "added", "-": "removed", " ": "same"}
# The first that a token belongs to. static/changes.css colours them.
CLASSES = [
    (token.Comment, "c"),
    (token.String, "s"),
    (token.Keyword, "k"),
    (token.Operator.Word, "k"),
    (token.Number, "n"),
    (token.Name.Builtin, "n"),
    (token.Name.Attribute, "n"),
    *((each, "f") for each in (token.Name.Function, token.Name.Class, token.Name.Tag, token.Name.Decorator)),
    (token.Generic.Heading, "f"),
    (token.Generic.Subheading, "f"),
]
# Words that run from right to left would take the digits and signs beside them along.
_LETTER = "[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\U00010800-\U00010fff\U0001e800-\U0001efff]"
_RIGHT_TO_LEFT = re.compile(f"{_LETTER}+(?: {_LETTER}+)*")


@dataclass
class Line:
    kind: str  # One of KINDS, or "hunk" or "remark", which are not lines of the file.
    text: str
    number: int | None = None  # A removed line has the one from before the change.
    tokens: list[tuple[str, str]] = field(default_factory=list)  # Class and text, once it is highlighted.

    @property
    def html(self) -> Markup:
        pieces = [
            f'<span class="{name}">{as_html(text)}</span>' if name else as_html(text)
            for name, text in self.tokens or [("", self.code)]
        ]
        if self.text.endswith("\r"):
            pieces.append('<span class="c" title="Carriage return">␍</span>')
        return Markup("".join(pieces))

    @property
    def code(self) -> str:
        return self.text.removesuffix("\r")


def as_html(text: str) -> Markup:
    html = "".join(
        f"<mark>{piece}</mark>" if is_spelt else str(escape(piece))
        for piece, is_spelt in unseen.runs(text, is_code=True)
    )
    return Markup(_RIGHT_TO_LEFT.sub(r"<bdi>\g<0></bdi>", html))


def has_unseen(hunks: str) -> bool:
    """In what the change adds."""
    added = "\n".join(re.findall(r"(?m)^\+(.*?)\r?$", hunks))
    return any(is_spelt for _, is_spelt in unseen.runs(added, is_code=True))


def parse(hunks: str) -> list[Line]:
    """What is not a sound hunk is shown as it came, since a reviewer must not be spared any of it."""
    lines = []
    for text in filter(None, re.split(r"(?m)^(?=@@ )", hunks)):
        given = text.removesuffix("\n").split("\n")
        try:
            parsed = [line for file in PatchSet(f"--- a\n+++ b\n{text}") for hunk in file for line in hunk]
        except UnidiffParseError:
            parsed = []
        if len(parsed) != len(given) - 1:
            lines += [Line("remark", each) for each in given]
            continue
        lines.append(Line("hunk", given[0]))
        lines += [
            Line(KINDS.get(line.line_type, "remark"), each[1:], line.target_line_no or line.source_line_no)
            for line, each in zip(parsed, given[1:], strict=True)
        ]
    return lines


class _OutOfTime(BaseException):
    """No lexer catches it."""


@contextmanager
def for_at_most(seconds: float) -> Iterator[None]:
    """Of the processor's time. Only a signal stops a pattern that is being matched."""

    def stop(*_: Any) -> None:
        raise _OutOfTime

    signal.signal(signal.SIGVTALRM, stop)
    with suppress(_OutOfTime):
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def highlight(path: str, lines: list[Line]) -> None:
    """Each hunk is read twice, as it was and as it is, since only those are programs."""
    try:
        lexer = get_lexer_for_filename(path)
    except ClassNotFound:
        return
    for is_between, group in groupby(lines, lambda line: line.kind == "hunk"):
        hunk = [] if is_between else list(group)
        for side in ("removed", "added"):
            if any(line.kind == side for line in hunk):
                with suppress(Exception):  # A lexer's fault costs only the colours.
                    _lex(lexer, [line for line in hunk if line.kind in (side, "same")])


def _lex(lexer: Lexer, lines: list[Line]) -> None:
    rows: list[list[tuple[str, str]]] = [[]]
    for _, kind, text in lexer.get_tokens_unprocessed("".join(f"{line.code}\n" for line in lines)):
        name = next((name for family, name in CLASSES if token.is_token_subtype(kind, family)), "")
        for at, piece in enumerate(text.split("\n")):
            if at:
                rows.append([])
            rows[-1].append((name, piece))
    for line, row in zip(lines, rows, strict=False):
        if "".join(piece for _, piece in row) == line.code:  # Some lexers drop or alter text.
            alike = groupby(row, lambda each: each[0])
            line.tokens = [(name, "".join(piece for _, piece in pieces)) for name, pieces in alike]
