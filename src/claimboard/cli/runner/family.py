"""A command and every process that comes of it, whatever group or session that has moved to."""

import os
import signal
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from psutil import Process


class Family:
    def __init__(self, leader: int, adopter: int | None = None) -> None:
        """`leader` began a session. `adopter` is the process that is given the family's orphans."""
        self._leader, self._adopter = leader, adopter
        self._known: set[Process] = set()  # Where nobody adopts an orphan, this is the only trace of it.
        self.spares_daemons = False

    def members(self) -> list["Process"]:
        """Those that are alive, parents before their children. A daemon is one that has left the session."""
        import psutil  # Which a quick command's keeper never needs.

        parents = {
            each: each.info["ppid"]
            for each in psutil.process_iter(["ppid", "status"])
            if each.info["status"] != psutil.STATUS_ZOMBIE
        }
        found = {each for each in parents if self._is_in_session(each.pid)}
        if not self.spares_daemons:
            found |= self._known & parents.keys()
            found |= {each for each, parent in parents.items() if parent == self._adopter}
        pids = {each.pid for each in found}
        ordered = [each for each in found if parents[each] not in pids]
        for parent in ordered:
            children = (each for each, pid in parents.items() if pid == parent.pid)
            ordered += [each for each in children if each in found or not self.spares_daemons]
        self._known = set(ordered)
        return ordered

    def ask_to_end(self) -> None:
        _send(signal.SIGTERM, self.members())

    def suspend(self) -> list["Process"]:
        """Looks again until it finds nobody new, since any of them may have been starting another."""
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._leader, signal.SIGSTOP)  # Most of them, before the time that looking takes.
        seen: list[Process] = []
        while new := [each for each in self.members() if each not in seen]:
            seen += new
            if not _send(signal.SIGSTOP, new):
                break
        return seen

    def resume(self) -> None:
        """Children first, or a shell with job control would take them for stopped jobs."""
        _send(signal.SIGCONT, self.members()[::-1])

    def kill(self) -> None:
        """Suspended first, so that no script goes on to its next line when a child of it dies."""
        _send(signal.SIGKILL, self.suspend()[::-1])

    def _is_in_session(self, pid: int) -> bool:
        try:
            return os.getsid(pid) == self._leader
        except (ProcessLookupError, PermissionError):
            return False


def _send(number: int, processes: list["Process"]) -> bool:
    """False if all of them are another user's, which this one may not signal."""
    import psutil

    denied = 0
    for each in processes:
        try:
            each.send_signal(number)
        except psutil.NoSuchProcess:
            pass
        except psutil.AccessDenied:
            denied += 1
    return denied < len(processes)
