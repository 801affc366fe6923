"""Cycles a second on PostgreSQL, with one API process and with two, beside SQLite."""

from collections.abc import AsyncIterator

from bench.claimboard import Claimboard
from bench.cycles import CROWD, faults, measure
from bench.product import STEPS
from bench.report import Options, Table, ratio
from claimboard.runtime.temporal.embedded import temporal_address
from tests.support.postgres import Postgres


async def run(options: Options) -> AsyncIterator[Table]:
    load = (max(options.sizes or [1_000]), options.agents or CROWD, options.seconds)
    async with Claimboard.start() as board:
        results = {"SQLite": await measure(board, *load)}
    with Postgres(durable=True) as postgres:
        database = postgres.new_database()
        async with Claimboard.start(database_url=database) as board:
            results["PostgreSQL"] = await measure(board, *load)
            shared = {"database_url": database, "temporal_address": temporal_address(board.server.settings)}
            async with Claimboard.start("--no-worker", **shared) as second:
                board.urls.append(second.url)
                results["PostgreSQL, two API processes"] = await measure(board, *load)
    yield Table(
        f"Databases, {load[1]} clients, {load[0]:,} tasks",
        ["Setup", "Cycles a second", "x SQLite", *(f"{step}, median ms" for step in STEPS)],
        [
            [
                name,
                result.rate,
                ratio(result.rate, results["SQLite"].rate),
                *map(result.timings.median, STEPS),
            ]
            for name, result in results.items()
        ],
        problems=faults(*results.values()),
    )
