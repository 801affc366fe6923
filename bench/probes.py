"""Watches a server from outside: how long its event loop does not answer, and how long its write lock is not free."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection

from claimboard.board.basics.settings import Settings

EVERY_SECONDS = 0.002


@dataclass
class Stall:
    """The longest time between two successes of a probe."""

    ms: float = 0


class Probes:
    def __init__(self, settings: Settings) -> None:
        file = settings.private_data_dir() / "claimboard.db"
        self._database = sqlite3.connect(file, timeout=0, isolation_level=None, check_same_thread=False)
        self._address = settings.host, settings.port

    def close(self) -> None:
        self._database.close()

    @contextmanager
    def watching(self) -> Iterator[tuple[Stall, Stall]]:
        """Gives the stalls of the lock and of the loop, which are complete once the block has ended."""
        with closing(HTTPConnection(*self._address)) as http:

            def loop_answers() -> bool:
                http.request("GET", "/healthz")
                return bool(http.getresponse().read())

            with _repeating(self._lock_is_free) as lock, _repeating(loop_answers) as loop:
                yield lock, loop

    def _lock_is_free(self) -> bool:
        try:
            self._database.executescript("BEGIN IMMEDIATE; ROLLBACK")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY:
                raise
            return False
        return True


@contextmanager
def _repeating(probe: Callable[[], bool]) -> Iterator[Stall]:
    stall, ended, last = Stall(), threading.Event(), time.perf_counter()

    def repeat() -> None:
        nonlocal last
        while not ended.wait(EVERY_SECONDS):
            has_succeeded, now = probe(), time.perf_counter()
            stall.ms = max(stall.ms, (now - last) * 1000)
            if has_succeeded:
                last = now

    with ThreadPoolExecutor(1) as thread:
        probing = thread.submit(repeat)
        try:
            yield stall
        finally:
            ended.set()
        probing.result()
