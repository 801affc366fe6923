"""Waiting for a condition, and finding a port."""

import os
import random
import socket
import time


def eventually(condition, timeout=60, every=0.05):
    """Returns the condition's first true value. The timeout is generous, since it only bounds a failure."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s: {condition.__code__}"
        time.sleep(every)
    return value


def free_port():
    """A free port with a free one 1000 above it, outside the range that the system hands to clients."""
    choose = random.Random(os.urandom(8))
    while True:
        port = choose.randrange(20_000, 31_000)
        try:
            with socket.create_server(("127.0.0.1", port)), socket.create_server(("127.0.0.1", port + 1000)):
                return port
        except OSError:
            continue
