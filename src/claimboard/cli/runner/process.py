"""One CMD, from its start to the end of its whole process group."""

import os
import select
import subprocess
import sys
import tempfile
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from claimboard.cli.runner import keeper
from claimboard.cli.runner.echo import Echo

LAST_ERROR_BYTES = 2000
MOST_OUTPUT_BYTES = 2**30
FULLEST_PIPE = 2**20
CANNOT_START = 126


class Process:
    """`run` it in one thread. Any thread may `stop` it, at any time."""

    def __init__(self, output: Path, *, echo: bool) -> None:
        self.output = output
        self._shown_output, self._shown_errors = Echo(sys.stdout) if echo else None, Echo(sys.stderr)
        self.stopped_for: str | None = None
        self.last_errors = b""
        self._lock = threading.Lock()
        self._to_keeper: IO[bytes] | None = None
        self._ended = threading.Event()

    def run(self, command: Sequence[str], text: str, environment: dict[str, str]) -> int:
        """Gives the exit code as a shell would. What CMD left running in its group is ended too."""
        with ExitStack() as stack, tempfile.TemporaryFile() as given:  # Not a pipe: CMD may never read it.
            try:
                given.write(text.encode())
                given.seek(0)
                output = stack.enter_context(self.output.open("wb", buffering=0))
                child, kept_by = self._start(stack, command, given, environment)
            except OSError as error:
                self._pass_on(f"Cannot start {command[0]}: {error.strerror}.\n".encode())
                return CANNOT_START
            readers = [
                threading.Thread(target=self._read, args=pair, daemon=True)
                for pair in (
                    (child.stdout, lambda chunk: self._keep(output, chunk)),
                    (child.stderr, self._pass_on),
                )
            ]
            for reader in readers:
                reader.start()
            code = child.wait()
            self.stop(None)
            kept_by.wait()
            self._ended.set()
            for reader in readers:
                reader.join()
        return code if code >= 0 else 128 - code

    def stop(self, reason: str | None) -> None:
        """The first reason stands. One that comes after CMD has ended by itself does not count."""
        with self._lock:
            if not (self._to_keeper and self._to_keeper.closed):
                self.stopped_for = self.stopped_for or reason
            if self._to_keeper:
                self._to_keeper.close()

    def _start(
        self, stack: ExitStack, command: Sequence[str], given: IO[bytes], environment: dict[str, str]
    ) -> tuple["subprocess.Popen[bytes]", "subprocess.Popen[bytes]"]:
        pipe = subprocess.PIPE
        kept_by = stack.enter_context(
            subprocess.Popen(
                [sys.executable, "-I", "-S", keeper.__file__], stdin=pipe, bufsize=0, start_new_session=True
            )
        )
        child = stack.enter_context(
            subprocess.Popen(
                command, stdin=given, stdout=pipe, stderr=pipe, env=environment, start_new_session=True
            )
        )
        assert kept_by.stdin
        kept_by.stdin.write(str(child.pid).encode())
        with self._lock:
            self._to_keeper = kept_by.stdin
            if self.stopped_for:
                self._to_keeper.close()
        return child, kept_by

    def _read(self, pipe: IO[bytes], take: Callable[[bytes], None]) -> None:
        """Does not count on the pipe's end, which a daemon that left the group may hold open for ever."""
        last = False
        while not last:
            last = self._ended.is_set()
            if select.select([pipe], [], [], 0 if last else 0.2)[0]:
                if not (chunk := os.read(pipe.fileno(), FULLEST_PIPE)):
                    break
                take(chunk)
        take(b"")

    def _keep(self, output: IO[bytes], chunk: bytes) -> None:
        try:
            kept = not chunk or (output.tell() < MOST_OUTPUT_BYTES and output.write(chunk) == len(chunk))
        except OSError:
            kept = False
        if not kept:
            self.stop(None)
            self.stopped_for = "too_much_output"  # Also if CMD has ended: half a result is not its result.
        if self._shown_output:
            self._shown_output.write(chunk)

    def _pass_on(self, chunk: bytes) -> None:
        self.last_errors = (self.last_errors + chunk)[-LAST_ERROR_BYTES:]
        self._shown_errors.write(chunk)
