"""Where a runner's turns are taken. This one is the runner's own folder, and a repository has another."""

import threading
from collections.abc import Callable
from typing import Any, Protocol

from claimboard.cli.client import Client
from claimboard.cli.prose import Json
from claimboard.cli.runner.lease import Lease
from claimboard.cli.runner.results import Spool
from claimboard.cli.runner.turn import Program, Turn


class Errand(Protocol):
    """A turn of any kind."""

    id: str
    needs: str  # The kind of room that it takes up: command, verify or land.
    lease: Lease

    def see_through(self, call: Callable[..., Any]) -> str:
        """Takes the turn and reports it. Gives its outcome."""


class Workshop:
    repository: str | None = None

    def __init__(self, client: Client, spool: Spool, program: Program) -> None:
        self.client, self.spool, self.program = client, spool, program
        self.stopping = threading.Event()

    def recover(self, call: Callable[..., Any]) -> None:
        """Sends what an earlier runner left. It comes before the first turn is asked for."""
        self.spool.deliver_leftovers(call)

    def wait_until_usable(self) -> None:
        """Comes before each turn is asked for."""

    def turn(self, handed: Json) -> Turn:
        """One that runs CMD."""
        return Turn(self.client, self.program, handed, self.spool, self.stopping)

    def errand(self, handed: Json, spare: int = 0) -> Errand:
        """`spare` is how many runs of `verify` a landing may have beside its own."""
        return self.turn(handed)
