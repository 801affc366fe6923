"""The summary, the usage and the Activity page, as the number of runs grows."""

import time
from collections.abc import AsyncIterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from bench.pages import Visitor
from bench.product import OUTCOME
from bench.report import Options, Table, Timings, progress
from bench.seeding import apply, long_ago
from bench.stages import Stage, compare, stages

SIZES = [1000, 100_000]
SECONDS_BETWEEN_RUNS = 90  # So that a thousand runs are a day's.
AGENTS, RUNS_AT_ONCE = 8, 200


def _add_runs(stage: Stage, count: int) -> None:
    """Each finishes a task of its own, and reports its usage."""
    workspace, began = stage.board.workspace, time.time() - count * SECONDS_BETWEEN_RUNS
    agents = [workspace.member("agent", f"night-{number}") for number in range(AGENTS)]
    for first in range(0, count, RUNS_AT_ONCE):
        with long_ago(workspace, agents[first // RUNS_AT_ONCE % AGENTS]) as tx:
            new = [
                {"title": OUTCOME[:50], "project": f"night-{number % 5}"} for number in range(RUNS_AT_ONCE)
            ]
            for number, task in enumerate(apply(tx, "create_tasks", tasks=new).tasks, first):
                tx.enter(workspace.id, began + number * SECONDS_BETWEEN_RUNS)
                claim = apply(tx, "start_task", id=task.key)
                lease = {"runId": claim.run_id, "leaseToken": claim.lease_token}
                apply(
                    tx,
                    "report_usage",
                    None,
                    **lease,
                    model=f"model-{number % 3}",
                    inputTokens=9000,
                    costUsd=0.1,
                )
                apply(tx, "complete_task", **lease, outcome=OUTCOME)


async def run(options: Options) -> AsyncIterator[Table]:
    counts = options.sizes or SIZES
    async with stages(replace(options, sizes=[100 + at for at in range(len(counts))])) as ready:
        visitors = {}
        for stage, count in zip(ready, counts, strict=True):
            progress(f"Adding {count:,} runs")
            _add_runs(stage, count)
            stage.size, visitors[count] = count, await Visitor.sign_in(stage)

        async def play(stage: Stage, timings: Timings) -> None:
            call, night = stage.board.person.call, (datetime.now(UTC) - timedelta(hours=12)).isoformat()
            await timings.time("get_summary, a night", call("get_summary", since=night))
            for by in ("task", "agent", "project", "model", "day"):
                await timings.time(f"get_usage, a night by {by}", call("get_usage", by=by, since=night))
            for by in ("task", "agent", "model"):
                await timings.time(f"get_usage, all time by {by}", call("get_usage", by=by))
            await timings.time("GET /activity", visitors[stage.size].request("GET", "/activity"))

        yield await compare("Activity", ready, options.samples, play, of="runs")
