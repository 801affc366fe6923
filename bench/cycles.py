"""Six-call cycles a second, beside the peers, alone and with eight clients."""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from bench.claimboard import Claimboard
from bench.peers import PEERS
from bench.product import STEPS, Product, run_cycles
from bench.report import Cell, Options, Table, Timings, progress, ratio

CROWD = 8


@dataclass
class Result:
    rate: float
    timings: Timings
    acknowledged: int
    lost: int
    refused: int


async def measure(product: Product, tasks: int, clients: int, seconds: float) -> Result:
    progress(f"{product.name}: {tasks:,} tasks, {clients} at once")
    workers = await product.new_board(tasks, clients)
    first = tasks // 10 + 1
    warm_up = await run_cycles(product, workers, iter(range(1, first)), seconds / 4, Timings())
    timings = Timings()
    timed = await run_cycles(product, workers, iter(range(first, tasks + 1)), seconds, timings)
    acknowledged = warm_up.finished + timed.finished
    lost = max(0, acknowledged - await product.count_done())
    return Result(timed.rate, timings, acknowledged, lost, warm_up.refused + timed.refused)


def faults(*results: Result) -> list[str]:
    """What a peer may do under contention, and Claimboard may not."""
    return [f"{r.lost} completions lost, {r.refused} cycles refused." for r in results if r.lost or r.refused]


async def run(options: Options) -> AsyncIterator[Table]:
    sizes = options.sizes or [100, 1_000, 10_000]
    usual = min(sizes, key=lambda size: abs(size - 1_000))
    alone: dict[str, dict[int, Result]] = {}
    crowd: dict[str, Result] = {}
    products: list[type[Product]] = [Claimboard, *(PEERS[name] for name in options.peers)]
    for kind in products:
        async with kind.start() as product:
            alone[kind.name] = {size: await measure(product, size, 1, options.seconds) for size in sizes}
            crowd[kind.name] = await measure(product, usual, options.agents or CROWD, options.seconds)
    ours, *peers = names = list(alone)

    rows: list[list[Cell]] = []
    for size in sizes:
        rates = [alone[name][size].rate for name in names]
        rows.append([size, *rates, *(ratio(rates[0], rate) for rate in rates[1:])])
    yield Table(
        "Cycles a second, 1 client",
        ["Tasks", *names, *(f"x {peer}" for peer in peers)],
        rows,
        plotted=names,
        problems=faults(*alone[ours].values()),
    )

    yield Table(
        f"Cycles a second, {options.agents or CROWD} clients, {usual:,} tasks",
        [
            "Product",
            "Cycles a second",
            f"{ours} x",
            "Completions acknowledged",
            "Of those, lost",
            "Cycles refused",
        ],
        [
            [name, r.rate, ratio(crowd[ours].rate, r.rate), r.acknowledged, r.lost, r.refused]
            for name, r in crowd.items()
        ],
        problems=faults(crowd[ours]),
    )

    rows = []
    for step in STEPS:
        medians = [alone[name][usual].timings.median(step) for name in names]
        rows.append([step, *medians, *(ratio(medians[0], median) for median in medians[1:])])
    yield Table(
        f"Median ms of each call, 1 client, {usual:,} tasks",
        ["Call", *names, *(f"Share of {peer}'s" for peer in peers)],
        rows,
    )
