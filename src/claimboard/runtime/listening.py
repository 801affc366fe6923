"""Opens a process's port before anything slow starts, so that a port in use is reported at once."""

import os
import resource
import socket
from contextlib import suppress

from claimboard.board.basics.refusals import CannotStart

# The usual 1,024, or 256 on macOS, is too few for a socket for each waiting agent. macOS may refuse more than this.
OPEN_FILES_WANTED = 10_240


def listen(host: str, port: int, remedy: str) -> socket.socket:
    _allow_more_open_files()
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise CannotStart(
            f"Cannot listen on {host}, port {port}: {os.strerror(error.errno or 0)}. {remedy}"
        ) from None


def _allow_more_open_files() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = OPEN_FILES_WANTED if hard == resource.RLIM_INFINITY else min(hard, OPEN_FILES_WANTED)
    if 0 <= soft < wanted:
        with suppress(ValueError):  # The system allows less than its hard limit says.
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
