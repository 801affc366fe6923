"""Each web page, as the board grows."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Self

from bench.claimboard import Claimboard
from bench.product import OUTCOME
from bench.report import Options, Table, Timings
from bench.seeding import BUSY, EPIC
from bench.stages import Stage, compare, stages
from claimboard.api.web.session import KEY_HEADER, cookie_name
from claimboard.board.authentication.sessions import cookie_for
from tests.support import scene
from tests.support.sessions import new_session

PAGES = [
    *("/inbox", "/inbox?later=1", "/board", "/board?project=project-3", "/board?label=label-4"),
    *("/board?query=export", "/board?query=export&status=review", f"/board?parent={EPIC}&status=done"),
    *(f"/tasks/{BUSY}", f"/tasks/{BUSY}/edit", f"/tasks/{EPIC}", "/tasks/new"),
    *(
        "/agents",
        "/agents/{agent}",
        "/threads/{threadId}",
        "/trees/{treeId}",
        "/connect",
        "/activity",
        "/activity?period=month&by=task",
        "/settings",
    ),
    *(f"/settings/{name}" for name in ("members", "tokens", "notifications", "webhooks", "limits")),
]
FORMS = {f"/tasks/{BUSY}/comment": {"text": OUTCOME}, f"/tasks/{EPIC}/move": {"seen": "todo", "side": "top"}}


@dataclass
class Visitor:
    board: Claimboard
    headers: dict[str, str]
    ids: dict[str, str]

    @classmethod
    async def sign_in(cls, stage: Stage) -> Self:
        board = stage.board
        await board.person.call("set_attention_limit", items=1000, minutes=100_000)
        scene.fill(board.workspace)
        sent = await board.person.call("send_message", recipient=stage.rival.id, text=OUTCOME)
        key = new_session(board.server, board.workspace.person)
        cookie = f"{cookie_name(board.server.settings)}={cookie_for(key)}"
        return cls(board, {"Cookie": cookie, KEY_HEADER: key}, sent | {"agent": stage.agent.id})

    async def request(self, method: str, path: str, form: dict[str, str] | None = None) -> None:
        url = self.board.url + path.format(**self.ids)
        async with self.board.http.request(
            method, url, data=form, headers=self.headers, allow_redirects=False
        ) as response:
            await response.read()
            assert response.status == (303 if form else 200), f"{path} answered {response.status}"


async def run(options: Options) -> AsyncIterator[Table]:
    async with stages(options) as ready:
        visitors = {stage.size: await Visitor.sign_in(stage) for stage in ready}

        async def play(stage: Stage, timings: Timings) -> None:
            visitor = visitors[stage.size]
            for path in PAGES:
                await timings.time(f"GET {path}", visitor.request("GET", path))
            for path, form in FORMS.items():
                await timings.time(f"POST {path}", visitor.request("POST", path, form))

        yield await compare("Web pages", ready, options.samples, play)
