"""`claimboard import` of a large file, while an agent keeps working on the same board."""

import asyncio
import json
import tempfile
import time
from collections.abc import AsyncIterator
from pathlib import Path

from bench.claimboard import Claimboard
from bench.product import DESCRIPTION, title
from bench.report import Cell, Options, Table, Timings, ratio
from tests.support.server import CLAIMBOARD, environment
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
    rows: list[list[Cell]] = []
    problems = []
    first = 0.0
    for size in options.sizes or SIZES:
        seconds, on_board, timings = await _measure(size, options.seconds)
        first = first or seconds / size
        calls = [
            timings.median("before"),
            timings.median("during"),
            timings.p99("during"),
            max(timings["during"]),
        ]
        rows.append([size, seconds, ratio(seconds / size, first), len(timings["during"]), *calls])
        if on_board != size:
            problems.append(f"{on_board:,} of {size:,} tasks reached the board.")
    yield Table(
        "Importing a Beads file",
        [
            "Tasks",
            "Seconds",
            "Time per task, against the first row",
            "Agent's calls meanwhile",
            "Median before, ms",
            "Median during, ms",
            "p99 during, ms",
            "Slowest, ms",
        ],
        rows,
        "From the command's start to its exit. The agent's call is report_progress, a write to the same workspace.",
        problems=problems,
    )


async def _measure(size: int, seconds_before: float) -> tuple[float, int, Timings]:
    async with Claimboard.start() as board:
        await board.add_tasks(1)
        agent = (await board.new_agent()).mcp
        lease = lease_of(await agent.call("start_task"))
        timings = Timings()

        async def work(phase: str, until: asyncio.Task[object]) -> None:
            while not until.done():
                await timings.time(phase, agent.call("report_progress", **lease))
                await asyncio.sleep(PAUSE_SECONDS)

        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "issues.jsonl")
            file.write_text("".join(map(beads_line, range(size))))
            await work("before", asyncio.create_task(asyncio.sleep(seconds_before)))
            env = environment(url=board.url, token=board.workspace.person.token)
            started = time.perf_counter()
            command = await asyncio.create_subprocess_exec(
                CLAIMBOARD, "import", file, env=env, stdout=asyncio.subprocess.DEVNULL
            )
            await work("during", asyncio.create_task(command.wait()))
            seconds = time.perf_counter() - started
        counts = (await board.person.call("get_board_state"))["counts"]
        return seconds, counts["todo"] + counts["done"], timings
