"""CPU for a cycle in each process: with its steps merged into one send to Temporal, and with each sent alone."""

import itertools
from collections.abc import AsyncIterator

import psutil

from bench.claimboard import Claimboard
from bench.processes import cpu_seconds
from bench.product import run_cycles
from bench.report import Cell, Options, Table, Timings

# How many agents work, and how long each pauses between its calls.
PACES = {"Back to back": (1, 0.0), "A pause of 0.4 s after each call": (20, 0.4)}
TASKS = 5_000


async def run(options: Options) -> AsyncIterator[Table]:
    rows: list[list[Cell]] = []
    async with Claimboard.start() as board:
        children = [board.server.child(word) for word in ("runtime.background", "start-dev")]
        processes = [psutil.Process(board.pid), *children]
        for name, (agents, pause) in PACES.items():
            workers = await board.new_board(TASKS, agents)
            for worker in workers:
                worker.pause = pause
            await run_cycles(board, workers, itertools.count(), options.seconds / 4, Timings())
            before = [*map(cpu_seconds, processes)]
            timed = await run_cycles(board, workers, itertools.count(), options.seconds * 2, Timings())
            used = [cpu_seconds(process) - was for process, was in zip(processes, before, strict=True)]
            rows.append([name, *(seconds * 1000 / timed.finished for seconds in used)])
    yield Table("CPU ms for a cycle", ["Calls", "The API", "The relay and the worker", "Temporal"], rows)
