"""Finds ports on loopback for the embedded Temporal."""

import socket
from collections.abc import Iterator
from contextlib import contextmanager

LOOPBACK = "127.0.0.1"
# Of the Fetch standard's "bad ports", those that need no privilege and that a workstation is unlikely to use.
REFUSED_BY_BROWSERS = (10_080, 6669, 6668, 6666, 6665, 6667, 6697, 6566, 4045, 3659, 1719, 1720, 1723)


def is_free(port: int) -> bool:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError:
        return False
    return True


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def any_free() -> int:
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def out_of_browsers_reach() -> Iterator[socket.socket]:
    """A UDP socket, whose number is that of a free TCP port. Holding it keeps servers that start together apart.

    If every such port is taken, it is unbound, and its number is 0.
    """
    with socket.socket(type=socket.SOCK_DGRAM) as claim:
        for port in filter(is_free, REFUSED_BY_BROWSERS):
            try:
                claim.bind((LOOPBACK, port))
            except OSError:
                continue
            break
        yield claim
