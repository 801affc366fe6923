"""Waiting for servers, and reading what their processes use."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

import aiohttp
import psutil

from bench.client import Refused

T = TypeVar("T")


async def until(
    what: str, ask: Callable[[], Awaitable[T | None]], every: float = 0.02, limit: float = 900
) -> T:
    """The first true answer of `ask`. A server that is not up yet counts as a no."""
    deadline = time.monotonic() + limit
    while time.monotonic() < deadline:
        with contextlib.suppress(aiohttp.ClientConnectionError, Refused):
            if answer := await ask():
                return answer
        await asyncio.sleep(every)
    raise TimeoutError(f"Waited {limit:.0f} s for {what}.")


def family(pid: int) -> list[psutil.Process]:
    parent = psutil.Process(pid)
    return [parent, *parent.children(recursive=True)]


def kill_family(pid: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        for process in family(pid):
            with contextlib.suppress(psutil.NoSuchProcess):
                process.kill()


def megabytes(pid: int) -> float:
    """Memory of a process and its descendants, with shared pages counted once (PSS)."""
    return sum(process.memory_full_info().pss for process in family(pid)) / 1e6


def cpu_seconds(*processes: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


async def cpu_percent(pid: int, seconds: float) -> float:
    """The share of one core that a process and its descendants use over the next `seconds`."""
    processes = family(pid)
    before = cpu_seconds(*processes)
    await asyncio.sleep(seconds)
    return (cpu_seconds(*processes) - before) / seconds * 100
