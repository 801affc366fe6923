"""Every operation of the catalog, over MCP and REST, as the board grows."""

from collections.abc import AsyncIterator
from functools import partial

from bench.report import Cell, Options, Table, Timings
from bench.scene import Scene
from bench.stages import Stage, compare, stages
from bench.stories import STORIES
from claimboard.board.catalog import OPERATIONS, TOOLS
from tests.support.receiver import Receiver

DOORS = {"MCP": TOOLS, "REST": OPERATIONS}


async def play(scene: Scene) -> None:
    for story in STORIES[scene.door]:
        await story(scene)
    # A read that needs no arguments needs no story either.
    for name, operation in DOORS[scene.door].items():
        needs_arguments = any(field.is_required() for field in operation.takes.model_fields.values())
        if not operation.writes and not needs_arguments:
            await scene.call(name)


def unplayed(door: str, rows: list[list[Cell]]) -> list[str]:
    missing = DOORS[door].keys() - {str(row[0]).split(",")[0] for row in rows}
    return [f"No story in bench/stories.py calls {name}." for name in sorted(missing)]


async def _play(door: str, receiver_url: str, stage: Stage, timings: Timings) -> None:
    await play(Scene(**vars(stage), receiver_url=receiver_url, door=door, timings=timings))


async def run(options: Options) -> AsyncIterator[Table]:
    with Receiver() as receiver:
        async with stages(options) as ready:
            for door in DOORS:
                table = await compare(door, ready, options.samples, partial(_play, door, receiver.url))
                table.problems = unplayed(door, table.rows)
                yield table
