"""Sets the demo up on a running server: its cast, and a link that signs the visitor in."""

import os
import signal
import threading
from collections.abc import Callable
from pathlib import Path

from fastapi import FastAPI, Request, Response

from claimboard.api.web.signin import let_in
from claimboard.board.authentication import admin, sessions
from claimboard.board.core import members
from claimboard.board.service import Board
from claimboard.board.storage.ids import new_secret
from claimboard.cli.browser import open_page
from claimboard.cli.client import Client
from claimboard.cli.demo.script import Script, Story
from claimboard.cli.demo.shop import Shop
from claimboard.cli.onboarding.reaching import git_version
from claimboard.cli.refusals import Refused


class Stage:
    def __init__(self, folder: Path, *, unattended: bool) -> None:
        self._unattended, self._beat = unattended, 0.3 if unattended else 2
        self._visited = threading.Event()
        self._shop = Shop(folder, unattended=unattended, beat=self._beat)

    def close(self) -> None:
        self._shop.close()

    async def open(self, app: FastAPI) -> str:
        board: Board = app.state.board
        url = board.settings.base_url
        app.state.is_demo = True

        def cast(kind: members.Kind, name: str) -> Client:
            return Client(url, admin.token_for(board, members.DEFAULT_WORKSPACE, kind, name))

        script = Script(cast, unattended=self._unattended, beat=self._beat)
        stories, repository = self._open_shop(cast)
        visitor = await board.authenticate(script.person.token)
        assert visitor

        async def enter(request: Request) -> Response:
            key = await board.write(visitor, lambda tx: sessions.start(tx, visitor.id))
            self._visited.set()
            return await let_in(request, key, "/board")

        # Only this scratch server has a way in without a password.
        entrance = f"/{new_secret('demo')}"
        app.add_route(entrance, enter)
        threading.Thread(target=self._play, args=(script, stories, url + entrance), daemon=True).start()
        return f"""
This is a scratch board, with leases of {board.settings.lease_seconds:g} seconds. Ctrl-C stops and deletes it.

  Board        {url}{entrance}
  Temporal UI  {board.settings.temporal_ui_url}
  Repository   {repository}
{"" if self._unattended else "  The agents start when you open the board."}"""

    def _open_shop(self, cast: Callable[[members.Kind, str], Client]) -> tuple[list[Story], str]:
        try:
            git_version()
        except Refused as refused:
            return [], f"Left out. {refused.body['hint']}"
        self._shop.open(cast)
        return [self._shop.play], str(self._shop.root)

    def _play(self, script: Script, stories: list[Story], entrance: str) -> None:
        if not self._unattended:
            open_page(entrance)
            self._visited.wait()
        script.play(*stories)
        if self._unattended:
            os.kill(os.getpid(), signal.SIGINT)
