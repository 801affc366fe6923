"""The arguments and options that several commands take, and how their values are read."""

import json
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from cli.refusals import refusal


def _remember(context: typer.Context, wanted: bool) -> bool:
    context.meta["json"] = wanted
    return wanted


AsJson = Annotated[bool, typer.Option("--json", callback=_remember, help="Print JSON, for scripts.")]
Limit = Annotated[int, typer.Option("--limit", "-n", min=1, metavar="N", help="The most rows to list.")]
Words = Annotated[str, typer.Argument(help="- reads standard input.")]
Agent = Annotated[str, typer.Argument(help="An agent's id, or its exact name.")]
TaskId = Annotated[str, typer.Argument(metavar="TASK", help="A key like T-42, or an id.")]
Project = Annotated[str | None, typer.Option("--project", "-p")]
Label = Annotated[str | None, typer.Option("--label", "-l")]
Due = Annotated[str | None, typer.Option(metavar="TIME", help="2030-01-31, or 2030-01-31T17:00:00Z.")]
IdempotencyKey = Annotated[
    str | None, typer.Option(metavar="KEY", help="The same call with the same key is made once in 24 hours.")
]
DataDir = Annotated[
    Path | None, typer.Option(help="Where the data lives.", show_default="your user data directory")
]


def text_or_input(given: str) -> str:
    """An argument's text, where `-` stands for standard input."""
    if given != "-":
        return given
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise refusal("invalid_argument", "The input is not UTF-8.", "Convert it, and try again.") from None


def json_argument(text: str, what: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        hint = "Put it in single quotes, so that the shell keeps its double ones."
        raise refusal("invalid_argument", f"{what} must be JSON ({error}).", hint) from None
