"""A turn's tokens and cost, by model, on their way to the server."""

import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from claimboard.cli.prose import Json
from claimboard.cli.refusals import Refused

REPORT_EVERY_SECONDS = 2
LONGEST_NAME = 100


@dataclass(frozen=True)
class Usage:
    input: int = 0  # With the cached tokens.
    output: int = 0
    cached: int = 0
    usd: float | None = None

    def __add__(self, other: "Usage") -> "Usage":
        usd = None if self.usd is other.usd is None else (self.usd or 0) + (other.usd or 0)
        return Usage(self.input + other.input, self.output + other.output, self.cached + other.cached, usd)

    def since(self, earlier: "Usage") -> "Usage":
        """Of running totals. If they have gone down, the program has begun to count afresh."""
        if self.input < earlier.input or self.output < earlier.output:
            return self
        usd = self.usd
        if usd is not None and usd >= (earlier.usd or 0):
            usd = round(usd - (earlier.usd or 0), 9)
        cached = max(self.cached - earlier.cached, 0)
        return Usage(self.input - earlier.input, self.output - earlier.output, cached, usd)


class Meter:
    """`with meter:` reports in mid-run, so that the server can stop a turn at its limit."""

    def __init__(self, call: Callable[..., Any], turn_id: str) -> None:
        """`call` makes one try at an operation."""
        self._call, self._turn_id = call, turn_id
        self.used: dict[str, Usage] = {}  # In this turn. A model with no name is "".
        self._over = threading.Event()

    def __enter__(self) -> "Meter":
        threading.Thread(target=self._report_changes, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()

    def reports(self) -> list[Json]:
        """The arguments of `report_usage`. What the program did not count is left out, and so stays unknown."""
        reports = []
        for model, used in self.used.copy().items():
            tokens = {"inputTokens": used.input, "outputTokens": used.output, "cachedTokens": used.cached}
            figures: Json = tokens if used.input or used.output else {}
            if figures or used.usd:
                figures |= {} if used.usd is None else {"costUsd": used.usd}
                named = {"model": " ".join(model.split())[:LONGEST_NAME]} if model.strip() else {}
                reports.append({"turnId": self._turn_id, **named, **figures})
        return reports

    def _report_changes(self) -> None:
        sent: list[Json] = []
        while not self._over.wait(REPORT_EVERY_SECONDS):
            with suppress(Refused):  # The next report, or the turn's result, has the same totals.
                reports = self.reports()
                for report in reports:
                    if report not in sent:
                        self._call("report_usage", **report)
                sent = reports
