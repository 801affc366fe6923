"""What the two peers that keep a board in files have in common: a folder, and one MCP process per agent."""

import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Self

from bench.client import StdioMcp
from bench.product import Product
from tests.support.sandbox import clean_environment


class FileProduct(Product):
    def __init__(self, home: Path, cleanup: AsyncExitStack) -> None:
        self.home = home
        self.project = home
        self.sessions: list[StdioMcp] = []
        cleanup.push_async_callback(self.close_sessions)

    @classmethod
    @asynccontextmanager
    async def start(cls) -> AsyncIterator[Self]:
        async with AsyncExitStack() as cleanup:
            yield cls(Path(cleanup.enter_context(tempfile.TemporaryDirectory())), cleanup)

    def new_project(self) -> None:
        self.project = Path(tempfile.mkdtemp(dir=self.home))

    async def open_session(self, *command: str | Path, **settings: str) -> None:
        env = clean_environment(self.home) | settings
        self.sessions.append(await StdioMcp.spawn(*command, cwd=self.project, env=env))

    async def close_sessions(self) -> None:
        while self.sessions:
            await self.sessions.pop().close()
