"""Asking the person. A flag answers each question, and `--yes` takes every suggestion."""

import shlex
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import click

from claimboard.cli.output import note, plain
from claimboard.cli.refusals import refusal

NONE = "none"
Answer = TypeVar("Answer")


@dataclass(frozen=True)
class Questions:
    takes_suggestions: bool

    @property
    def has_a_listener(self) -> bool:
        return not self.takes_suggestions and sys.stdin.isatty()

    def text(self, question: str, flag: str, suggestion: str | None) -> str:
        """With no suggestion there is nothing for `--yes` to take."""
        return self._ask(
            question,
            flag,
            suggestion,
            lambda: str(click.prompt(plain(question), default=suggestion and plain(suggestion), err=True)),
        ).strip()

    def words(self, question: str, flag: str, suggestion: Sequence[str]) -> list[str]:
        while True:
            try:
                return shlex.split(self.text(question, flag, shlex.join(suggestion) or NONE))
            except ValueError as error:
                note(f"{error}.")

    def agrees(self, question: str, flag: str) -> bool:
        return self._ask(question, flag, True, lambda: click.confirm(plain(question), default=True, err=True))

    def _ask(self, question: str, flag: str, suggestion: Answer | None, ask: Callable[[], Answer]) -> Answer:
        if self.has_a_listener:
            return ask()
        if self.takes_suggestions and suggestion is not None:
            return suggestion
        hint = f"Pass {flag}" + ("." if suggestion is None else ", or --yes to take every suggestion.")
        raise refusal("invalid_argument", f"This needs an answer: {question}", hint)
