"""Ctrl-C, and its like from a supervisor or a closed terminal."""

import signal
from collections.abc import Callable

# Python runs handlers in the main thread, which a signal that lands on another thread does not wake.
LONGEST_BLOCK_SECONDS = 0.2


def on_signal(handle: Callable[[int], None]) -> None:
    """Calls `handle` for the first. A second ends this process at once, and leaves CMD to its keeper."""
    numbers = [signal.SIGINT, signal.SIGTERM]
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # As under nohup.
        numbers.append(signal.SIGHUP)

    def first(number: int, _: object) -> None:
        for each in numbers:
            signal.signal(each, signal.SIG_DFL)
        handle(number)

    for each in numbers:
        signal.signal(each, first)
