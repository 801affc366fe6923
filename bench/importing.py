"""`claimboard import` of a large file, while an agent keeps working on the same board; then `export`."""

import asyncio
import json
import tempfile
from collections.abc import AsyncIterator, Coroutine
from pathlib import Path
from typing import Any

from bench.claimboard import Claimboard
from bench.product import DESCRIPTION, title
from bench.report import Cell, Options, Table, Timings, ratio
from tests.support.workspace import lease_of

SIZES = [10_000, 100_000]
PAUSE_SECONDS = 0.02


def beads_line(number: int) -> str:
    """Of every ten tasks, one is an epic, four are its subtasks, three form a chain, and two are closed."""
    place = number % 10
    links = [("parent-child", number - place)] if 1 <= place <= 4 else []
    links += [("blocks", number - 1)] if place in (6, 7) else []
    issue = {
        "id": f"bd-{number}",
        "title": title(number),
        "description": DESCRIPTION,
        "status": "closed" if place >= 8 else "open",
        "priority": number % 4,
        "labels": [f"area-{number % 20}"],
        "dependencies": [{"type": kind, "depends_on_id": f"bd-{other}"} for kind, other in links],
    }
    return json.dumps(issue) + "\n"


async def run(options: Options) -> AsyncIterator[Table]:
    sizes = options.sizes or SIZES
    timings = [await _measure(size, options.seconds) for size in sizes]
    rows: list[list[Cell]] = []
    for job in ("import", "export"):
        for size, timed in zip(sizes, timings, strict=True):
            growth = ratio(timed[job][0] / size, timings[0][job][0] / sizes[0])
            during = [timed.median(f"during {job}"), timed.p99(f"during {job}")]
            rows.append([job, size, timed[job][0] / 1000, growth, timed.median("before"), *during])
    yield Table(
        "Importing a Beads file, and exporting the board",
        [
            *("Command", "Tasks", "Seconds", "Time per task, against the smallest"),
            *("Agent's median before, ms", "Median during, ms", "p99 during, ms"),
        ],
        rows,
        "From the command's start to its exit. The agent's call is report_progress, a write to the same workspace.",
    )


async def _measure(size: int, seconds_before: float) -> Timings:
    async with Claimboard.start() as board:
        await board.add_tasks(1)
        agent = (await board.new_agent()).mcp
        lease = lease_of(await agent.call("start_task"))
        timings = Timings()

        async def work(phase: str, meanwhile: Coroutine[Any, Any, object]) -> None:
            running = asyncio.create_task(meanwhile)
            while not running.done():
                await timings.time(phase, agent.call("report_progress", **lease))
                await asyncio.sleep(PAUSE_SECONDS)
            running.result()

        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "issues.jsonl")
            file.write_text("".join(map(beads_line, range(size))))
            await work("before", asyncio.sleep(seconds_before))
            for job, *arguments in (["import", str(file)], ["export"]):
                await work(
                    f"during {job}", timings.time(job, board.command(board.workspace.person, job, *arguments))
                )
        counts = (await board.person.call("get_board_state"))["counts"]
        assert counts["todo"] + counts["done"] == size, f"Of {size:,} tasks, the board has {counts}."
        return timings
