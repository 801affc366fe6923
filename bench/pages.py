"""Time to serve each web page, as the board grows."""

from collections.abc import AsyncIterator

from api.web.session import cookie_name
from bench.claimboard import Claimboard
from bench.report import Options, Table, Timings, progress, ratio
from bench.seeding import BUSY, EPIC
from tests.support import scene
from tests.support.sessions import new_session

SIZES = [1_000, 10_000, 100_000]
MOST_MS = 50
PAGES = {
    "Inbox": "/inbox",
    "Board": "/board",
    "Board of one project": "/board?project=project-3",
    "Search": "/board?query=export",
    "Filter by label": "/board?label=label-4",
    "Task with a long history": f"/tasks/{BUSY}",
    "Task with many subtasks": f"/tasks/{EPIC}",
    "Agents": "/agents",
}


async def run(options: Options) -> AsyncIterator[Table]:
    sizes = sorted(options.sizes or SIZES)
    async with Claimboard.start() as board:
        await board.person.call("set_attention_limit", items=1000, minutes=100_000)
        session = new_session(board.server, board.workspace.person)
        cookie = {"Cookie": f"{cookie_name(board.server.settings)}={session}"}

        async def fetch(path: str) -> None:
            async with board.http.get(board.url + path, headers=cookie, allow_redirects=False) as response:
                await response.read()
                assert response.status == 200, f"{path} answered {response.status}"

        timings = Timings()
        for size in sizes:
            progress(f"Pages with {size:,} tasks")
            await board.grow(size)
            if size == sizes[0]:
                scene.fill(board.workspace)
            await board.drain_outbox()
            for name, path in PAGES.items():
                await fetch(path)  # The first use compiles the page's templates.
                for _ in range(options.samples):
                    await timings.time(f"{name} {size}", fetch(path))

    medians = {name: [timings.median(f"{name} {size}") for size in sizes] for name in PAGES}
    yield Table(
        "Web pages, median ms",
        ["Page", *(f"{size:,} tasks" for size in sizes), "Largest / smallest"],
        [[name, *row, ratio(row[-1], row[0])] for name, row in medians.items()],
        note="A signed-in GET over loopback, until the last byte of HTML.",
        problems=[
            f"{name} took over {MOST_MS} ms."
            for name, row in medians.items()
            if any((ms or 0) > MOST_MS for ms in row)
        ],
    )
