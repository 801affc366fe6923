"""The process between a runner and one CMD. It lets CMD work only while the turn is surely the runner's own.

The runner keeps sending it a later deadline, always one before which the server hands the turn to nobody else. A
runner that is paused or cut off sends none, so CMD is suspended until one comes. The system closes a dead runner's
end of the line, even after `kill -9`, and CMD is then ended.

Each side writes lines of JSON. The runner sends `job`, `deadline` and `stop`, in any order, and for a model also
`heard` (when it last reported), `held` (its question is open) and `waiting` (for a permission). The keeper sends
`pid`, `suspended`, and last `exit` with `stoppedFor`.
"""

import ctypes
import json
import math
import os
import select
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from typing import Any

from claimboard.cli.runner.family import Family

GRACE_SECONDS = 5
TICK_SECONDS = 0.1  # No timer runs while a laptop sleeps, so the clock is read this often.
CANNOT_START = 126
IS_LINUX = sys.platform == "linux"
PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36


def now() -> float:
    """The clock of deadlines. It is the same in every process, nobody sets it, and it runs while a laptop sleeps."""
    return time.clock_gettime(time.CLOCK_BOOTTIME if sys.platform == "linux" else time.CLOCK_MONOTONIC)


def tell(line: socket.socket, **fields: Any) -> None:
    with suppress(OSError):  # The other side has gone, which reading from it shows.
        line.sendall(json.dumps(fields).encode() + b"\n")


class Keeper:
    def __init__(self, line: socket.socket) -> None:
        self._line, self._unread = line, b""
        self._told: dict[str, Any] = {"job": None, "deadline": 0, "stop": None}
        self._signals, self._wakeup = socket.socketpair()
        self._heard = [self._signals, line]
        self._wakeup.setblocking(False)
        signal.set_wakeup_fd(self._wakeup.fileno(), warn_on_full_buffer=False)
        # A supervisor may signal every process of its service, and this one must be the last to go.
        for number in (signal.SIGCHLD, signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(number, lambda *_: None)

    def keep(self) -> tuple[int, str | None]:
        """Gives the exit code as a shell would, and the reason if CMD did not end by itself."""
        while not (self._told["stop"] or (self._told["job"] and self._may_work())):
            self._listen()
        if self._told["stop"]:
            return CANNOT_START, self._told["stop"]
        job = self._told["job"]
        try:
            self._child = _start(job["command"], job["environment"], job["folder"])
        except OSError as error:
            print(f"Cannot start {job['command'][0]}: {error.strerror}.", file=sys.stderr)
            return CANNOT_START, None
        tell(self._line, pid=self._child.pid)
        family = Family(self._child.pid, adopter=os.getpid())
        reason, suspended = self._watch(family, job["timeout"], job["stall"] or math.inf)
        family.spares_daemons = reason is None and not job["folder"]  # A working tree goes to another turn.
        if self._reap() or not IS_LINUX:  # On Linux, whatever is left has an ancestor that is our child.
            self._end(family, grace=0 if suspended else GRACE_SECONDS)
        code = self._child.wait()
        return code if code >= 0 else 128 - code, reason

    def _watch(self, family: Family, time_left: float, stall: float) -> tuple[str | None, bool]:
        """Until CMD exits or must be ended. Its limits do not run while it is suspended, or waits for a person."""
        suspended, silence = False, 0.0
        while True:
            self._reap()
            if self._child.returncode is not None:
                return None, suspended
            if self._told["stop"] or time_left <= 0:
                return self._told["stop"] or "overran", suspended
            if silence >= stall:
                return "stalled", suspended
            if suspended == self._may_work():
                suspended = not suspended
                family.suspend() if suspended else family.resume()
                tell(self._line, suspended=suspended)
            began, heard = time.monotonic(), self._told.get("heard")
            self._listen()
            passed = 0 if suspended or self._told.get("waiting") else time.monotonic() - began
            time_left -= passed
            silence = 0 if self._told.get("held") or self._told.get("heard") != heard else silence + passed

    def _end(self, family: Family, grace: float) -> None:
        """The time to clean up ends with the deadline too."""
        until = now() + grace
        if grace and self._may_work():
            family.ask_to_end()
        while now() < until and self._may_work():
            if not family.members():
                return
            self._listen()
        family.kill()

    def _may_work(self) -> bool:
        deadline: float = self._told["deadline"]
        return now() < deadline

    def _listen(self) -> None:
        """Waits for a word from the runner or a child's end, and at most for a tick."""
        ready = select.select(self._heard, [], [], TICK_SECONDS)[0]
        if self._signals in ready:
            self._signals.recv(4096)
        if self._line in ready:
            received = b""
            with suppress(ConnectionResetError):
                received = self._line.recv(2**20)
            *lines, self._unread = (self._unread + received).split(b"\n")
            for line in lines:
                self._told |= json.loads(line)
            if not received:
                self._heard.remove(self._line)
                self._told["stop"] = "runner_died"

    def _reap(self) -> bool:
        """Collects the children that have ended, adopted ones too, and says whether any is left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self._child.pid:
                    self._child.returncode = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True


def _start(command: list[str], environment: dict[str, str], folder: str | None) -> "subprocess.Popen[bytes]":
    """On Linux, CMD's orphans become this process's children, and CMD dies if this process is killed."""
    _prctl(PR_SET_CHILD_SUBREAPER, 1)
    die_with_keeper = partial(_prctl, PR_SET_PDEATHSIG, signal.SIGKILL)
    return subprocess.Popen(
        command, env=environment, cwd=folder, start_new_session=True, preexec_fn=die_with_keeper
    )


def _prctl(option: int, value: int) -> None:
    if IS_LINUX:
        ctypes.CDLL(None).prctl(option, *map(ctypes.c_ulong, (value, 0, 0, 0)))


if __name__ == "__main__":
    with socket.socket(fileno=int(sys.argv[1])) as to_runner:
        exit_code, stopped_for = Keeper(to_runner).keep()
        tell(to_runner, exit=exit_code, stoppedFor=stopped_for)
