"""Users' and agents' text as HTML that can neither run script nor load anything."""

import re
import time
from collections.abc import Callable
from contextvars import ContextVar
from functools import lru_cache

import nh3
from markdown_it import MarkdownIt
from markupsafe import Markup, escape
from pydantic.alias_generators import to_snake

from claimboard.board.basics import unseen

# Parsing a text of the greatest length can take seconds, in the process that also serves the agents.
MOST_PARSED = 20_000
# A page may hold hundreds of texts. Once it has taken this much of a processor, the rest are shown as they are.
PAGE_SECONDS = 0.2
_page_ends_at: ContextVar[float] = ContextVar("page_ends_at", default=float("inf"))
_UNDER_A_TABLES_HEAD = re.compile(r"[\s>|:-]+")

# An image becomes a link, so reading tells no other site. A link definition would be hidden text.
_parser = MarkdownIt("gfm-like", {"html": False, "breaks": True}).disable(["image", "reference"])
# Otherwise "setup.py" and "README.md" would link to Paraguay and Moldova.
_parser.linkify.set({"fuzzy_link": False})  # type: ignore[union-attr]

_cleaner = nh3.Cleaner(
    tags={"a", "blockquote", "br", "code", "em", "h4", "hr", "li", "ol", "p", "pre", "s", "strong", "ul"}
    | {"table", "tbody", "td", "th", "thead", "tr"},
    attributes={"a": {"href"}, "ol": {"start"}},
    url_schemes={"http", "https", "mailto"},
    link_rel="noopener noreferrer nofollow",
)

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")


def in_limited_time(render_page: Callable[[], str]) -> str:
    before = _page_ends_at.set(time.thread_time() + PAGE_SECONDS)
    try:
        return render_page()
    finally:
        _page_ends_at.reset(before)


def markdown(text: str) -> Markup:
    if len(text) > MOST_PARSED or time.thread_time() >= _page_ends_at.get() or _most_cells(text) > len(text):
        return Markup("<pre>{}</pre>").format(text)
    return _formatted(text)


def _most_cells(text: str) -> int:
    """A table's short rows are filled up with cells, so a small text can stand for a huge table."""
    cells = columns = 0
    for line in re.split(r"\r\n?|\n", text):
        if not line.strip(" \t"):
            columns = 0
        elif _UNDER_A_TABLES_HEAD.fullmatch(line):
            columns = max(columns, sum("-" in cell for cell in line.split("|")))
        cells += columns
    return cells


@lru_cache(maxsize=512)
def _formatted(text: str) -> Markup:
    tokens = _parser.parse(text)
    for token in tokens:
        if token.type in ("heading_open", "heading_close"):
            token.tag = "h4"  # below every heading of the page itself
    return Markup(_cleaner.clean(_parser.renderer.render(tokens, _parser.options, {})))


def exact(text: str) -> Markup:
    """Text that a person is asked to approve, with invisible and direction-changing characters spelt out."""
    return escape(unseen.spelt_out(text.replace("\r\n", "\n")))


def uncoloured(output: str) -> str:
    """Without what a program adds for a terminal's sake."""
    return _COLOUR.sub("", output).replace("\r\n", "\n")


def printed(text: str) -> str:
    """A program's output, with control characters and those that reorder a line spelt out."""
    return _CONTROL.sub(lambda found: f"⟨U+{ord(found[0]):04X}⟩", text)


def gist(text: str) -> str:
    """The start of a text without its Markdown marks, for a row in a list."""
    return markdown(text[:200]).striptags()


def spaced(name: str) -> str:
    """`dueAt` as `due at`."""
    return to_snake(name).replace("_", " ")


def is_web_address(text: object) -> bool:
    return isinstance(text, str) and re.fullmatch(r"https?://\S+", text, re.IGNORECASE) is not None
