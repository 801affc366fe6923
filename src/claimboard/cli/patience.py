"""Calls that outlast a server's restart."""

import threading
import time
from collections.abc import Callable
from typing import Any

from claimboard.cli.client import Client
from claimboard.cli.output import note
from claimboard.cli.refusals import Refused

PASSING = ("unreachable", "unavailable", "rate_limited")
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0
UPLOAD_SECONDS = 20


class Patient:
    """Repeats a call until the server answers it, so a write must be one that is safe to repeat."""

    def __init__(self, client: Client, give_up: threading.Event | None = None, seconds: float = 1e9) -> None:
        """The last refusal is raised once `give_up` is set, or after `seconds` of trying."""
        self._client, self._give_up, self._seconds = client, give_up or threading.Event(), seconds

    def call(self, operation: str, /, **arguments: Any) -> Any:
        return self._repeat(lambda: self._client.call(operation, **arguments), self._seconds)

    def attach(self, name: str, content: bytes, **place: str) -> Any:
        """Gives up soon, since a proxy that takes no large body looks like a server that is away."""
        return self._repeat(lambda: self._client.attach(name, content, **place), UPLOAD_SECONDS)

    def _repeat(self, request: Callable[[], Any], seconds: float) -> Any:
        pause, deadline = FIRST_PAUSE, time.monotonic() + seconds
        while True:
            try:
                return request()
            except Refused as refused:
                if refused.code not in PASSING or time.monotonic() > deadline:
                    raise
                if pause == FIRST_PAUSE:
                    note(f"claimboard: {refused.body['message']} Trying again.")
                if self._give_up.wait(refused.body.get("retryAfterSeconds", pause)):
                    raise
            pause = min(pause * 1.5, LONGEST_PAUSE)
