"""Keeps a process that `claimboard serve` started alive, and ends it with the server."""

import subprocess
import threading
import time
from collections.abc import Callable

import structlog

SHORTEST_PAUSE_SECONDS = 0.5
LONGEST_PAUSE_SECONDS = 30

log = structlog.get_logger()


class Child:
    def __init__(self, name: str, start: Callable[[], subprocess.Popen[bytes]], stop_seconds: float) -> None:
        self._name = name
        self._start = start
        self._stop_seconds = stop_seconds
        self._stopping = threading.Event()
        self._replacing = threading.Lock()

    def __enter__(self) -> None:
        self._process = self._start()
        self._watcher = threading.Thread(target=self._restart_when_it_ends, daemon=True)
        self._watcher.start()

    def __exit__(self, *_: object) -> None:
        with self._replacing:
            self._stopping.set()
        self._process.terminate()
        self._watcher.join(self._stop_seconds)
        self._process.kill()
        self._watcher.join()

    def _restart_when_it_ends(self) -> None:
        pause = SHORTEST_PAUSE_SECONDS
        while True:
            started = time.monotonic()
            code = self._process.wait()
            if self._stopping.is_set():
                return
            ran_well = time.monotonic() - started > SHORTEST_PAUSE_SECONDS * 10
            pause = SHORTEST_PAUSE_SECONDS if ran_well else min(pause * 2, LONGEST_PAUSE_SECONDS)
            log.warning("a process ended, and will be started again", process=self._name, exit_code=code)
            self._stopping.wait(pause)
            with self._replacing:
                if self._stopping.is_set():
                    return
                self._process = self._start()
