"""Ends a process's duties on SIGTERM or Ctrl-C."""

import asyncio
import os
import signal
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

# A worker that cannot reach Temporal never finishes draining. What it held is tried again elsewhere.
LONGEST_STOP_SECONDS = 20


async def until_stopped(duties: Coroutine[Any, Any, None]) -> None:
    loop, running = asyncio.get_running_loop(), asyncio.create_task(duties)

    def stop() -> None:
        if not running.cancelling():
            running.cancel()
            loop.call_later(LONGEST_STOP_SECONDS, os._exit, 1)

    for request in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(request, stop)
    with suppress(asyncio.CancelledError):
        await running
