"""One CMD as its runner sees it: the line to its keeper, and what it prints."""

import json
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from claimboard.cli.output import note
from claimboard.cli.presence import KEEPER
from claimboard.cli.runner import keeper
from claimboard.cli.runner.capture import Capture
from claimboard.cli.runner.echo import Echo
from claimboard.cli.runner.family import Family

MOST_OUTPUT_BYTES = 2**30
FULLEST_PIPE = 2**20
SUSPENDED = "The turn was not renewed in time, so its command is suspended until the server answers."
RESUMED = "The turn still stands, so its command goes on."
# All that a keeper's Python needs. CMD can read its keeper's environment, and the runner's holds its token.
FOR_THE_KEEPER = ("PYTHON", "LANG", "LC_", "LD_", "DYLD_", "HOME")


@dataclass(frozen=True)
class Where:
    """By default, where the runner is."""

    folder: Path | None = None
    # A command that starts the keeper as the first process of a namespace, which then ends with it.
    sandbox: Sequence[str] = ()


HERE = Where()


@contextmanager
def _as_input(text: str | socket.socket) -> Iterator[int]:
    """A text is not given by a pipe, since CMD may never read it."""
    if isinstance(text, socket.socket):
        yield text.fileno()
        return
    with tempfile.TemporaryFile() as file:
        file.write(text.encode())
        file.seek(0)
        yield file.fileno()


class Process:
    """`run` it in one thread. Any thread may `allow` or `stop` it, at any time."""

    def __init__(self, *, echo: bool, locks: Sequence[int] = ()) -> None:
        """The keeper holds the files in `locks` open until CMD has gone."""
        self._locks = locks
        self.output, self.errors = Capture(), Capture()
        self._shown_output, self._shown_errors = Echo(sys.stdout) if echo else None, Echo(sys.stderr)
        # Each is given every chunk, and at the end an empty one. They must not block.
        self.output_watchers: list[Callable[[bytes], None]] = []
        self.error_watchers: list[Callable[[bytes], None]] = []
        self.stopped_for: str | None = None
        self._to_keeper, self._keepers_end = socket.socketpair()
        self._telling, self._reason = threading.Lock(), ""
        self._ended = threading.Event()
        self._heard_at = 0.0

    def allow(self, until: float) -> None:
        """CMD works until then, by `keeper.now`. It does not start before the first call."""
        self._tell(deadline=until)

    def hear(self) -> None:
        """CMD has reported something, so it has not stalled."""
        if (now := keeper.now()) - self._heard_at > keeper.TICK_SECONDS:
            self._heard_at = now
            self._tell(heard=now)

    def hold(self, is_held: bool) -> None:
        """While a question of its task is open, CMD may be silent."""
        self._tell(held=is_held)

    def wait_for_a_person(self, is_waiting: bool) -> None:
        self._tell(waiting=is_waiting, heard=keeper.now())

    def stop(self, reason: str) -> None:
        """The first reason stands. One that comes after CMD has ended by itself does not count."""
        self._reason = self._reason or reason
        self._tell(stop=self._reason)

    def run(
        self,
        command: Sequence[str],
        text: str | socket.socket,
        environment: dict[str, str],
        timeout: float,
        where: Where = HERE,
        stall: float | None = None,
    ) -> int:
        """Gives the exit code as a shell would. What CMD left running in its session is ended too."""
        with ExitStack() as stack:
            stack.callback(self._hang_up)
            try:
                with self._keepers_end, _as_input(text) as given:
                    kept_by = stack.enter_context(self._start_keeper(given, where))
            except OSError as error:
                self._pass_on(f"Cannot start {command[0]}: {error.strerror}.\n".encode())
                return keeper.CANNOT_START
            readers = [
                threading.Thread(target=self._read, args=pair, daemon=True)
                for pair in ((kept_by.stdout, self._keep), (kept_by.stderr, self._pass_on))
            ]
            for reader in readers:
                reader.start()
            job = {"command": list(command), "environment": environment, "timeout": timeout, "stall": stall}
            self._tell(job=job | {"folder": where.folder and str(where.folder)})
            code = self._follow(shares_pids=not where.sandbox)
            kept_by.wait()
            self._ended.set()
            for reader in readers:
                reader.join()
        if self.output.size > MOST_OUTPUT_BYTES:  # Also if CMD had ended: half a result is not its result.
            self.stopped_for = "too_much_output"
        return code

    def _start_keeper(self, given: int, where: Where) -> "subprocess.Popen[bytes]":
        """CMD inherits its streams. In a session of its own, no signal from the runner's terminal reaches it."""
        line = self._keepers_end.fileno()
        return subprocess.Popen(
            [*where.sandbox, sys.executable, "-P", "-m", KEEPER, str(line)],
            env={name: value for name, value in os.environ.items() if name.startswith(FOR_THE_KEEPER)},
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            pass_fds=[line, *self._locks],
            start_new_session=True,
        )

    def _follow(self, *, shares_pids: bool) -> int:
        heard: dict[str, Any] = {}
        with suppress(ConnectionResetError), self._to_keeper.makefile("rb") as lines:
            for said in map(json.loads, lines):
                heard |= said
                if "suspended" in said:
                    note(f"claimboard: {SUSPENDED if said['suspended'] else RESUMED}")
        if "exit" not in heard:
            if "pid" in heard and shares_pids:
                Family(heard["pid"]).kill()
            heard |= {"exit": 128 + signal.SIGKILL, "stoppedFor": self._reason or "keeper_died"}
        self.stopped_for = heard["stoppedFor"]
        return int(heard["exit"])

    def _tell(self, **fields: Any) -> None:
        with self._telling:
            keeper.tell(self._to_keeper, **fields)

    def _hang_up(self) -> None:
        with self._telling:
            self._to_keeper.close()

    def _read(self, pipe: IO[bytes], take: Callable[[bytes], None]) -> None:
        """Does not count on the pipe's end, which a daemon that left the session may hold open for ever."""
        last = False
        while not last:
            last = self._ended.is_set()
            if select.select([pipe], [], [], 0 if last else 0.2)[0]:
                if not (chunk := os.read(pipe.fileno(), FULLEST_PIPE)):
                    break
                take(chunk)
        take(b"")

    def _keep(self, chunk: bytes) -> None:
        self.output.add(chunk)
        if self.output.size > MOST_OUTPUT_BYTES >= self.output.size - len(chunk):
            self.stop("too_much_output")
        for watcher in self.output_watchers:
            watcher(chunk)
        if self._shown_output:
            self._shown_output.write(chunk)

    def _pass_on(self, chunk: bytes) -> None:
        self.errors.add(chunk)
        for watcher in self.error_watchers:
            watcher(chunk)
        self._shown_errors.write(chunk)
