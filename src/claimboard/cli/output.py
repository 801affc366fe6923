"""What commands print. Other people's text passes through `plain`, so a terminal shows it and never obeys it."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import click

from claimboard.cli.refusals import Refused

# Control characters but tab and newline, those that reorder or break lines, and halves of surrogate pairs.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
UNITS = (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1))


def plain(text: object) -> str:
    """Text with each unsafe character spelt out, as in JSON."""
    return UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", str(text).replace("\r\n", "\n"))


def one_line(text: object) -> str:
    return "" if text is None else plain(" ".join(str(text).split()))


def say(text: str = "", *, bold: bool = False) -> None:
    """A result, on standard output."""
    click.secho(plain(text), bold=bold or None)


def note(text: str) -> None:
    """A remark for the person, on standard error, where a script's pipe does not get it."""
    with suppress(OSError):  # A closed terminal must not keep a runner from delivering its results.
        click.echo(plain(text), err=True)


def print_json(value: Any, *, indent: int | None = 2) -> None:
    say(json.dumps(value, ensure_ascii=False, indent=indent))


def report(answer: Any, as_json: bool, text: str) -> None:
    print_json(answer) if as_json else say(text)


def table(columns: Sequence[str], rows: Iterable[Sequence[object]], empty: str = "Nothing.") -> None:
    """Aligned under headings on a terminal. In a pipe, one line for each row, with tabs between its cells."""
    cells = [[one_line(cell) for cell in row] for row in rows]
    if not cells:
        note(empty)
    elif not sys.stdout.isatty():
        say("\n".join("\t".join(row) for row in cells))
    else:
        from rich.console import Console
        from rich.table import Column, Table
        from rich.text import Text

        # An id stays on one line, so that it can be copied.
        headings = (Column(name.upper(), overflow="fold", no_wrap=name in ("id", "key")) for name in columns)
        grid = Table(*headings, box=None, pad_edge=False)
        for row in cells:
            grid.add_row(*map(Text, row))
        Console().print(grid)


def when(time: str | None) -> str:
    """`5 min ago` or `in 2 h` on a terminal. In a pipe, the time as the server gave it."""
    if time is None or not sys.stdout.isatty():
        return time or ""
    seconds = (datetime.fromisoformat(time) - datetime.now(UTC)).total_seconds()
    unit, size = next((pair for pair in UNITS if abs(seconds) >= pair[1]), UNITS[-1])
    amount = f"{round(abs(seconds) / size)} {unit}"
    return f"in {amount}" if seconds > 0 else f"{amount} ago"


def show_refusal(refused: Refused, *, as_json: bool = False) -> None:
    if as_json:
        note(json.dumps(refused.body))
    else:
        note(f"claimboard: {refused.body['message']} [{refused.code}]\n{refused.body['hint']}")
