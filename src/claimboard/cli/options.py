"""The arguments and options that several commands take, and how their values are read."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from claimboard.cli.refusals import refusal

Command = Callable[..., Any]
Declaration = Callable[[Command], Command]

DASH_READS_INPUT = "- reads standard input."
TIMES = "2030-01-31, or 2030-01-31T17:00:00Z."
PORT = click.IntRange(1, 65_535)


def _remember_json(context: click.Context, _: click.Parameter, wanted: bool) -> bool:
    """So that main.py prints a refusal as JSON too."""
    context.meta["json"] = wanted
    return wanted


as_json = click.option(
    "--json", "as_json", is_flag=True, callback=_remember_json, help="Print JSON, for scripts."
)
agent = click.argument("agent", help="An agent's id, or its exact name.")
task = click.argument("id", metavar="TASK", help="A key like T-42, or an id.")
project = click.option("--project", "-p")
label = click.option("--label", "-l")
idempotency_key = click.option(
    "--idempotency-key", metavar="KEY", help="The same call with the same key is made once in 24 hours."
)
data_dir = click.option(
    "--data-dir",
    type=click.Path(path_type=Path),
    show_default="your user data directory",
    help="Where the data lives.",
)


def limit(default: int) -> Declaration:
    return click.option(
        "--limit",
        "-n",
        type=click.IntRange(min=1),
        default=default,
        metavar="N",
        help="The most rows to list.",
    )


def together(*declarations: Declaration) -> Declaration:
    def declare(command: Command) -> Command:
        for declaration in reversed(declarations):
            command = declaration(command)
        return command

    return declare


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
