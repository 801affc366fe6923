"""Ports on loopback that this process holds until it ends, so that no test talks to a stranger."""

import atexit
import os
import random
import socket
from contextlib import suppress
from functools import cache

from claimboard.runtime.temporal.embedded import UI_OFFSET

LOOPBACK = "127.0.0.1"
# Below those that the system hands to clients. No port of the range is another's Temporal UI.
PORTS = range(20_000, 20_000 + UI_OFFSET)


def _hold(kind, port):
    held = socket.socket(type=kind)
    atexit.register(held.close)
    held.bind((LOOPBACK, port))
    return held.getsockname()[1]


def free_port():
    """A port for a server, with room for a Temporal UI above it.

    Holding its UDP twin keeps other tests off it while that server starts, or is down.
    """
    for port in random.Random(os.urandom(8)).sample(PORTS, len(PORTS)):
        with suppress(OSError):
            _hold(socket.SOCK_DGRAM, port)
            for wanted in (port, port + UI_OFFSET):
                socket.create_server((LOOPBACK, wanted)).close()
            return port
    raise RuntimeError(f"No port in {PORTS} is free.")


@cache
def dead_address():
    """A `host:port` at which nothing listens, and nothing can."""
    return f"{LOOPBACK}:{_hold(socket.SOCK_STREAM, 0)}"
