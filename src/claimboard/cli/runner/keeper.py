"""A process that is told a process group, and ends that group once its own input is closed.

The runner holds the other end of the input. The system closes that however the runner dies, so even `kill -9`
leaves no command at work on a turn that another runner will take up.
"""

import os
import signal
import sys
import time

GRACE_SECONDS = 5


def end_group(group: int) -> None:
    deadline = time.monotonic() + GRACE_SECONDS
    try:
        os.killpg(group, signal.SIGTERM)
        while time.monotonic() < deadline:
            time.sleep(0.02)
            os.killpg(group, 0)
        os.killpg(group, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        pass  # All of it that we may signal is gone.


if __name__ == "__main__" and (told := sys.stdin.read()):
    end_group(int(told))
