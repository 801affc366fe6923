"""The client commands, from the start of their process to its exit, as the board grows."""

import json
import shlex
from collections.abc import AsyncIterator
from typing import Any

from bench.report import Options, Table, Timings
from bench.seeding import BUSY, EPIC
from bench.stages import Stage, compare, stages

READS = ["whoami", "work", "board", "list", "search export", "inbox", "agents", "threads", "doctor"]


async def _play(stage: Stage, timings: Timings) -> None:
    workspace = stage.board.workspace

    async def run(line: str, by: Any = workspace.person, more: str = "") -> bytes:
        """`more` is what differs from one round to the next, and so is not part of the row's name."""
        return await timings.time(line, stage.board.command(by, *shlex.split(f"{line} {more}")))

    async def answer(line: str, by: Any = workspace.person, more: str = "") -> Any:
        return json.loads(await run(line, by, f"{more} --json"))

    for line in (*READS, "list --status done --label label-3", f"show {BUSY}", f"show {EPIC}"):
        await run(line)
    key = (await run("add Title")).decode().strip()
    await run("edit", more=f"{key} --priority high")
    await run("comment", more=f"{BUSY} Text")

    async def claim() -> str:
        held = await answer("claim", workspace.agent, key)
        return f"--run {held['runId']} --lease {held['leaseToken']}"

    await run("release", workspace.agent, await claim())
    await run("edit", more=f"{key} --review")
    lease = await claim()
    await run("progress Note", workspace.agent, lease)
    await run("ask Question", workspace.agent, lease)
    await run("answer", more=f"{key} Yes")
    await run("complete Outcome", workspace.agent, lease)
    await run("review", more=f"{key} accept")
    await run("run -- echo Outcome", workspace.agent)

    thread = (await answer("send rival Text", workspace.agent))["threadId"]
    await run("mail", workspace.rival)
    await run("reply", workspace.rival, f"{thread} Result")
    await run("thread", workspace.agent, thread)


async def run(options: Options) -> AsyncIterator[Table]:
    async with stages(options) as ready:
        yield await compare("Commands", ready, max(options.samples // 5, 1), _play)
