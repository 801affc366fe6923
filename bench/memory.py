"""Memory of all the server's processes while 100 agents work; --soak makes it a long run."""

import asyncio
import time
from collections.abc import AsyncIterator

from bench.claimboard import Claimboard, ClaimWorker
from bench.processes import megabytes
from bench.report import Cell, Options, Table, Timings
from bench.seeding import plain_task

CYCLES_A_SECOND = 20  # For all agents together: a steady load, so that no backlog passes for a leak.
READINGS = 10


async def run(options: Options) -> AsyncIterator[Table]:
    agents = options.agents or 100
    seconds = options.soak or options.seconds * 4
    period = agents / CYCLES_A_SECOND
    async with Claimboard.start() as board:
        workers = await board.new_board(1_000, agents)
        await board.prove_worker()
        started = time.monotonic()

        async def work(worker: ClaimWorker, due: float) -> None:
            while due < seconds:
                await asyncio.sleep(started + due - time.monotonic())
                await board.person.call("create_tasks", tasks=[plain_task(0)])
                await worker.cycle(0, Timings())
                due += period

        rows: list[list[Cell]] = []
        async with asyncio.TaskGroup() as group:
            for index, worker in enumerate(workers):
                group.create_task(work(worker, index / CYCLES_A_SECOND))
            for _ in range(READINGS):
                await asyncio.sleep(seconds / READINGS)
                rows.append([time.monotonic() - started, megabytes(board.pid), board.workflows_due])
        await board.settle()
    yield Table(
        f"Memory, {agents} agents, {CYCLES_A_SECOND} cycles a second",
        ["Seconds", "MB", "Cycles so far"],
        rows,
        plotted=["MB"] if options.soak else [],
    )
