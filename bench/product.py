"""What a product must offer to be compared, and the clock that is the same for all of them."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import ClassVar, Self

from bench.client import Refused
from bench.report import Timings

# The same words go to every product.
DESCRIPTION = "Make the export handle empty rows, add a test for it, and note the change in the manual."
PROGRESS = ("Read the code", "Wrote the change", "Ran the tests")
OUTCOME = "The export skips empty rows."
STEPS = ("next", "claim", "progress", "complete")


def title(number: int) -> str:
    return f"Fix export case {number}"


class Worker(ABC):
    """A client that repeats a cycle: the six calls that do a task, or the four of a round trip."""

    batch = 10**9  # How many cycles it can do after one `prepare`.

    async def prepare(self) -> None:  # noqa: B027
        """Whatever must happen, off the clock, before a batch."""

    @abstractmethod
    async def cycle(self, number: int, timings: Timings) -> None:
        """Do one cycle, on task `number` if it needs one. No other worker is given that number."""


class Product(ABC):
    name: ClassVar[str]

    @classmethod
    @abstractmethod
    def start(cls) -> AbstractAsyncContextManager[Self]: ...

    @abstractmethod
    async def new_board(self, tasks: int, clients: int) -> Sequence[Worker]:
        """A fresh board with this many open tasks, numbered from 1, and the clients that will work on it."""

    async def new_pairs(self, pairs: int) -> Sequence[Worker]:
        """Pairs of agents whose cycle is send, read, reply, read; none if the product has no messages."""
        return []

    @abstractmethod
    async def count_done(self) -> int:
        """How many tasks the newest board really holds as done."""

    async def settle(self) -> None:  # noqa: B027
        """Wait for the work that the product put off while it was answering."""


@dataclass
class Throughput:
    finished: int = 0
    refused: int = 0
    seconds: float = 0

    @property
    def rate(self) -> float:
        return self.finished / self.seconds


async def run_cycles(
    product: Product, workers: Sequence[Worker], numbers: Iterator[int], seconds: float, timings: Timings
) -> Throughput:
    """Cycle until the time or the task numbers run out. The clock runs on until the product has settled."""
    result = Throughput()
    exhausted = False

    async def batch(worker: Worker, deadline: float) -> None:
        nonlocal exhausted
        for _ in range(worker.batch):
            if (number := next(numbers, None)) is None:
                exhausted = True
                return
            try:
                await worker.cycle(number, timings)
                result.finished += 1
            except Refused:
                if len(workers) == 1:
                    raise  # With no rival, a refusal is a fault of the benchmark.
                result.refused += 1
            if time.perf_counter() > deadline:
                return

    while result.seconds < seconds and not exhausted:
        await asyncio.gather(*(worker.prepare() for worker in workers))
        started = time.perf_counter()
        await asyncio.gather(*(batch(worker, started + seconds - result.seconds) for worker in workers))
        await product.settle()
        result.seconds += time.perf_counter() - started
    return result
