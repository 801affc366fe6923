"""10,000 live leases: how long calls take, and how soon a silent lease is freed."""

import asyncio
import itertools
import time
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any

from bench.claimboard import Agent, Claimboard
from bench.processes import megabytes, until
from bench.product import PROGRESS
from bench.report import Options, Table, Timings, progress
from tests.support.workspace import lease_of

AGENTS = 100
HEARTBEAT_SECONDS = 300
SHORT_LEASE_SECONDS = 3


async def _claim(agent: Agent, count: int) -> list[tuple[Agent, dict[str, Any]]]:
    return [(agent, lease_of(await agent.mcp.call("start_task"))) for _ in range(count)]


async def _seconds_overdue(agent: Agent) -> float:
    """Claim a task, fall silent, and see how long after the deadline it is back in the pool."""
    claim = await agent.mcp.call("start_task")

    async def freed() -> bool:
        return bool((await agent.mcp.call("get_task", id=claim["task"]["id"]))["task"]["status"] == "todo")

    await asyncio.sleep(SHORT_LEASE_SECONDS)
    await until("a silent lease to be freed", freed, every=0.05)
    return time.time() - datetime.fromisoformat(claim["leaseExpiresAt"]).timestamp()


async def run(options: Options) -> AsyncIterator[Table]:
    each = max(1, max(options.sizes or [10_000]) // AGENTS)
    live = each * AGENTS
    # With the sweeper off, only Temporal can free a lease.
    async with Claimboard.start(sweep_seconds=0) as board:
        progress(f"Claiming {live:,} tasks")
        await board.add_tasks(live + options.samples)
        agents = [await board.new_agent() for _ in range(AGENTS)]
        leases = [lease for agent in agents for lease in await _claim(agent, each)]
        await board.settle(running=live)

        timings = Timings()
        rate = live / HEARTBEAT_SECONDS
        beats = max(options.samples, round(rate * options.seconds * 4))
        started = time.monotonic()
        # Calls go out on schedule whether or not earlier ones have returned, so a stall shows in the p99.
        async with asyncio.TaskGroup() as group:
            for beat, (agent, lease) in enumerate(itertools.islice(itertools.cycle(leases), beats)):
                await asyncio.sleep(started + beat / rate - time.monotonic())
                call = agent.mcp.call("report_progress", **lease, note=PROGRESS[0])
                group.create_task(timings.time("heartbeat", call))
        memory = megabytes(board.pid)

        # A lease's length is a setting of the server. Those already taken keep their 20 minutes.
        await board.stop()
        await board.launch(lease_seconds=SHORT_LEASE_SECONDS)
        await board.prove_worker(running=live)
        overdue = await asyncio.gather(*(_seconds_overdue(agent) for agent in agents[: options.samples]))
        held = (await board.person.call("get_board_state"))["counts"]["doing"]

    yield Table(
        f"{live:,} live leases, each renewed every {HEARTBEAT_SECONDS} s",
        ["Measure", "Figure"],
        [
            ["Heartbeats timed", beats],
            ["Median ms", timings.median("heartbeat")],
            ["p99 ms", timings.p99("heartbeat")],
            ["Memory, MB", memory],
            [f"Silent lease freed after its deadline, worst of {len(overdue)}, s", max(overdue)],
        ],
        problems=[] if held == live else [f"{held:,} leases were live at the end, not {live:,}."],
    )
