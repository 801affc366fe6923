"""Every operation of the catalog, over MCP and REST, as the board grows."""

from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

from bench.claimboard import Claimboard
from bench.report import Cell, Options, Table, Timings, progress, ratio
from bench.scene import Scene
from bench.stories import STORIES
from board.catalog import OPERATIONS, TOOLS
from tests.support.receiver import Receiver

DOORS = {"MCP": TOOLS, "REST": OPERATIONS}


async def _play_all(scene: Scene) -> None:
    for story in STORIES[scene.door]:
        await story(scene)
    # A read that needs no arguments needs no story either.
    for name, operation in DOORS[scene.door].items():
        needs_arguments = any(field.is_required() for field in operation.takes.model_fields.values())
        if not operation.writes and not needs_arguments:
            await scene.call(name)


def _table(door: str, timings: dict[int, Timings]) -> Table:
    sizes = list(timings)
    base = 1_000 if 1_000 in sizes[:-1] else sizes[0]
    rows: list[list[Cell]] = []
    for name in sorted(timings[base]):
        medians = {size: timings[size].median(name) for size in sizes}
        rows.append([name, *medians.values(), ratio(medians[sizes[-1]], medians[base])])
    missing = DOORS[door].keys() - {name.split(",")[0] for name in timings[base]}
    return Table(
        f"Median ms over {door}, by the number of tasks",
        ["Operation", *(f"{size:,}" for size in sizes), f"{sizes[-1]:,} / {base:,}"],
        rows,
        problems=[f"No story in bench/stories.py calls {name}." for name in sorted(missing)],
    )


async def run(options: Options) -> AsyncIterator[Table]:
    timings: dict[str, dict[int, Timings]] = {door: defaultdict(Timings) for door in DOORS}
    async with AsyncExitStack() as running:
        receiver = running.enter_context(Receiver())
        stages = {}
        for size in sorted(options.sizes or [100, 1_000, 10_000, 100_000]):
            progress(f"Growing a board to {size:,} tasks")
            board = await running.enter_async_context(Claimboard.start(fetch_allow="127.0.0.1"))
            await board.prove_worker()
            board.new_workspace()
            await board.grow(size)
            stages[size] = (
                board,
                await board.connect(board.workspace.agent),
                await board.connect(board.workspace.rival),
            )
        progress("Timing")
        for sample in range(options.samples + 1):
            for size, (
                board,
                agent,
                rival,
            ) in stages.items():  # In turn, so that the machine's drift cancels out.
                for door in DOORS:
                    kept = timings[door][size] if sample else Timings()  # The first round warms up.
                    await _play_all(Scene(board, agent, rival, receiver.url, door, size, kept))
    for door in DOORS:
        yield _table(door, timings[door])
