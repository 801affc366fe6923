"""Each web page, as the board grows."""

from collections.abc import AsyncIterator

from api.web.session import cookie_name
from bench.report import Options, Table, Timings
from bench.seeding import BUSY, EPIC
from bench.stages import Stage, compare, stages
from tests.support import scene
from tests.support.sessions import new_session

PAGES = {
    "Inbox": "/inbox",
    "Board": "/board",
    "Board of one project": "/board?project=project-3",
    "Search": "/board?query=export",
    "Search within a status": "/board?query=export&status=review",
    "Filter by label": "/board?label=label-4",
    "Task with a long history": f"/tasks/{BUSY}",
    "Task with many subtasks": f"/tasks/{EPIC}",
    "Agents": "/agents",
}


async def run(options: Options) -> AsyncIterator[Table]:
    cookies = {}

    async def fetch(stage: Stage, path: str) -> None:
        url, headers = stage.board.url + path, {"Cookie": cookies[stage.size]}
        async with stage.board.http.get(url, headers=headers, allow_redirects=False) as response:
            await response.read()
            assert response.status == 200, f"{path} answered {response.status}"

    async def play(stage: Stage, timings: Timings) -> None:
        for name, path in PAGES.items():
            await timings.time(name, fetch(stage, path))

    async with stages(options) as ready:
        for stage in ready:
            server, workspace = stage.board.server, stage.board.workspace
            await stage.board.person.call("set_attention_limit", items=1000, minutes=100_000)
            scene.fill(workspace)
            cookies[stage.size] = f"{cookie_name(server.settings)}={new_session(server, workspace.person)}"
        yield await compare("Web pages", ready, options.samples, play)
