"""Waiting for a condition."""

import time


def eventually(condition, timeout=60, every=0.05):
    """Returns the condition's first true value. The timeout is generous, since it only bounds a failure."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout} s: {condition.__code__}"
        time.sleep(every)
    return value
