"""Keeping a turn of any kind, and letting processes work only while it is kept."""

import math
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from claimboard.cli.patience import PASSING
from claimboard.cli.prose import Json
from claimboard.cli.refusals import Refused
from claimboard.cli.runner import keeper
from claimboard.cli.runner.process import Process

RETRY_SECONDS = 1


class Stopped(Exception):
    """The turn must be given up. What its process had done by then says nothing about the work."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"The turn was stopped: {reason}.")
        self.reason = reason


class Lease:
    """`with lease:` renews the turn until the block ends. Any thread may `stop` it, at any time."""

    def __init__(self, call: Callable[..., Any], turn: Json, locks: Sequence[int] = ()) -> None:
        """`call` makes one try at an operation. The files in `locks` stay open while a process of the turn lives."""
        self._call, self._turn, self._locks = call, turn, locks
        self.stopped_for: str | None = None
        self._processes: list[Process] = []
        self._deadline, self._is_held = 0.0, False
        self._changing, self._over = threading.RLock(), threading.Event()

    @classmethod
    def unending(cls) -> "Lease":
        """For a process that belongs to no turn. It is not entered, since there is nothing to renew."""
        lease = cls(lambda: None, {})
        lease._deadline = math.inf
        return lease

    def __enter__(self) -> "Lease":
        threading.Thread(target=self._renew, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._over.set()

    def process(self, *, echo: bool = False, locks: Sequence[int] = ()) -> Process:
        """Another process of the turn, which is suspended and stopped with it."""
        with self._changing:
            self._processes.append(process := Process(echo=echo, locks=[*self._locks, *locks]))
            process.allow(self._deadline)
            process.hold(self._is_held)
            if self.stopped_for:
                process.stop(self.stopped_for)
            return process

    def stop(self, reason: str) -> None:
        """The first reason stands."""
        with self._changing:
            self.stopped_for = self.stopped_for or reason
            for process in self._processes:
                process.stop(self.stopped_for)

    def check(self) -> None:
        if self.stopped_for:
            raise Stopped(self.stopped_for)

    def complain(self, trouble: str) -> None:
        """Says why the turn cannot end. If that lasts, the server tells people."""
        with suppress(Refused):
            self._call("renew_turn", turnId=self._turn["turnId"], waitSeconds=0, trouble=trouble)

    def _renew(self) -> None:
        """Each answer lets a process work for a while. With none, its keeper suspends it, however long that lasts."""
        wait = 0
        while not self._over.is_set():
            asked = keeper.now()
            try:
                renewed = self._call(
                    "renew_turn", turnId=self._turn["turnId"], waitSeconds=wait, held=self._is_held
                )
            except Refused as refused:
                if refused.code not in (*PASSING, "internal_error"):
                    return self.stop(refused.code)
                self._over.wait(RETRY_SECONDS)
                wait = 0
                continue
            if renewed["stop"]:
                return self.stop(renewed["stop"])
            with self._changing:
                self._deadline = asked + renewed["safeSeconds"]
                self._is_held = renewed.get("held", False)
                for process in self._processes:
                    process.allow(self._deadline)
                    process.hold(self._is_held)
            slept_through_it = wait and self._deadline < keeper.now()
            wait = 0 if slept_through_it else self._turn["renewEverySeconds"]
        return None
