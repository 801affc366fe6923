"""Time from a warm start to ready, and the CPU of a server with nothing to do."""

import asyncio
from collections.abc import AsyncIterator

from bench.claimboard import Claimboard
from bench.processes import cpu_percent, megabytes
from bench.report import Options, Table, Timings, ratio

STARTS = 3


async def run(options: Options) -> AsyncIterator[Table]:
    async with Claimboard.start() as board:
        await board.grow(1_000)
        timings = Timings()
        for _ in range(STARTS):
            await board.stop()
            await timings.time("start", board.launch())
            await timings.time("workflow", board.prove_worker())
        await asyncio.sleep(options.seconds)  # What follows a start is not idleness.
        yield Table(
            "Start and rest, 1,000 tasks",
            ["Measure", "Figure"],
            [
                [f"Warm start to ready, median of {STARTS}, s", ratio(timings.median("start"), 1000)],
                [
                    "From then until a first workflow has completed, s",
                    ratio(timings.median("workflow"), 1000),
                ],
                ["Idle CPU, % of a core", await cpu_percent(board.pid, options.seconds * 3)],
                ["Idle memory, MB", megabytes(board.pid)],
            ],
        )
