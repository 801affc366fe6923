"""Grown boards of several sizes, each on a server of its own, for the sections that compare sizes."""

import shutil
import tempfile
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bench import seeding
from bench.claimboard import SETTINGS, Agent, Claimboard
from bench.report import Cell, Options, Table, Timings, progress, ratio
from claimboard.board.basics.settings import Settings
from claimboard.board.service import Board
from claimboard.board.storage.migrate import migrate
from tests.support.workspace import Workspace

SIZES = [100, 1_000, 10_000, 100_000]
BASE_SIZE = 1_000
WORKSPACE = "grown"


@dataclass
class Stage:
    board: Claimboard
    owner: Agent
    agent: Agent
    rival: Agent
    size: int


@cache
def _grown(size: int) -> tempfile.TemporaryDirectory[str]:
    """A data directory, which is filled once in a run and copied for each section."""
    progress(f"Growing a board to {size:,} tasks")
    folder = tempfile.TemporaryDirectory()
    with closing(Board(Settings(**SETTINGS, data_dir=Path(folder.name), database_url=None))) as board:
        migrate(board.database)
        seeding.grow(Workspace(board, name=WORKSPACE), size)
    return folder


@asynccontextmanager
async def stages(options: Options) -> AsyncIterator[list[Stage]]:
    async with AsyncExitStack() as running:
        ready = []
        for size in sorted(options.sizes or SIZES):
            data = Path(running.enter_context(tempfile.TemporaryDirectory()), "data")
            shutil.copytree(_grown(size).name, data)
            board = await running.enter_async_context(
                Claimboard.start(data_dir=data, fetch_allow="127.0.0.1")
            )
            await board.prove_worker()
            board.new_workspace(WORKSPACE)
            members = (board.workspace.person, board.workspace.agent, board.workspace.rival)
            ready.append(Stage(board, *[await board.connect(one) for one in members], size=size))
        yield ready


async def compare(
    title: str,
    ready: list[Stage],
    samples: int,
    play: Callable[[Stage, Timings], Awaitable[None]],
    of: str = "tasks",
) -> Table:
    """Plays on each stage in turn, so that the machine's drift cancels out. The first round warms up."""
    progress(title)
    timings: dict[int, Timings] = defaultdict(Timings)
    for sample in range(samples + 1):
        for stage in ready:
            await play(stage, timings[stage.size] if sample else Timings())
            await stage.board.drain_outbox()  # Or its workflows would slow the next stage's calls.
    sizes = list(timings)
    base = BASE_SIZE if BASE_SIZE in sizes[:-1] else sizes[0]
    rows: list[list[Cell]] = []
    for name in sorted(timings[base]):
        medians = {size: timings[size].median(name) for size in sizes}
        rows.append([name, *medians.values(), ratio(medians[sizes[-1]], medians[base])])
    return Table(
        f"{title}: median ms, by the number of {of}",
        ["", *(f"{size:,}" for size in sizes), f"{sizes[-1]:,} / {base:,}"],
        rows,
    )
