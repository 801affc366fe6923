"""Paperclip: a server on PostgreSQL, and in front of it one MCP process per agent.

An agent writes only in a live run, and a run may write 20 times outside its own issue. So each batch of
cycles gets a new agent with a new run, off the clock.
"""

import asyncio
import itertools
import subprocess
import tempfile
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import psycopg

from bench.client import Refused, Rest, StdioMcp, http_session
from bench.peers.packages import MODULES
from bench.processes import kill_family, until
from bench.product import DESCRIPTION, PROGRESS, Product, Worker, title
from bench.report import Timings
from tests.support.ports import free_port
from tests.support.postgres import Postgres
from tests.support.sandbox import clean_environment

WRITES_PER_RUN = 20
SETTINGS = {
    "PAPERCLIP_TELEMETRY_DISABLED": "1",
    "PAPERCLIP_UPDATE_CHECK": "0",
    "PAPERCLIP_ANNOUNCEMENTS_ENABLED": "false",
    "PAPERCLIP_BIND": "loopback",
    "PAPERCLIP_MIGRATION_AUTO_APPLY": "true",
    "SERVE_UI": "false",
}
# The row that its API writes. Ten thousand calls of that API would take minutes.
INSERT_ISSUE = """
    INSERT INTO issues (company_id, issue_number, identifier, title, description, status,
                        created_by_user_id, responsible_user_id)
    VALUES (%s, %s, %s, %s, %s, 'todo', 'local-board', 'local-board')"""


class PaperclipMcp(StdioMcp):
    async def call(self, tool: str, /, **arguments: Any) -> Any:
        answer = await super().call(tool, **arguments)
        if isinstance(answer, dict) and "error" in answer:  # It does not mark its errors with `isError`.
            raise Refused(f"{tool}: {answer}")
        return answer


class Paperclip(Product):
    name = "Paperclip"

    def __init__(self, home: Path, url: str, database_url: str, api: Rest) -> None:
        self.home = home
        self.url = url
        self.database_url = database_url
        self.api = api
        self.company: dict[str, Any] = {}
        self.sessions: list[PaperclipMcp] = []
        self._serial = itertools.count(1)

    @classmethod
    @asynccontextmanager
    async def start(cls) -> AsyncIterator[Self]:
        async with AsyncExitStack() as cleanup:
            home = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
            database_url = cleanup.enter_context(Postgres(durable=True)).new_database()
            port = free_port()
            server = await asyncio.create_subprocess_exec(
                "node",
                MODULES / "@paperclipai/server/dist/index.js",
                cwd=home,
                env=clean_environment(home) | SETTINGS | {"PORT": str(port), "DATABASE_URL": database_url},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
            cleanup.push_async_callback(server.wait)
            cleanup.callback(kill_family, server.pid)
            url = f"http://127.0.0.1:{port}"
            api = Rest(await cleanup.enter_async_context(http_session()), f"{url}/api")

            async def ready() -> bool:
                return bool((await api.get("health"))["status"] == "ok")

            await until("Paperclip to start", ready, every=0.2)
            product = cls(home, url, database_url, api)
            cleanup.push_async_callback(product.close_sessions)
            yield product

    async def close_sessions(self) -> None:
        await asyncio.gather(*(session.close() for session in self.sessions))
        self.sessions.clear()

    async def _new_company(self) -> None:
        await self.close_sessions()
        self.company = await self.api.call("companies", name=f"Bench {next(self._serial)}")

    async def _create(self, kind: str, **fields: Any) -> str:
        return str((await self.api.call(f"companies/{self.company['id']}/{kind}", **fields))["id"])

    async def new_agent(self) -> PaperclipMcp:
        company = self.company["id"]
        name = f"Agent {next(self._serial)}"
        sleeper = {"command": "sleep", "args": ["3600"]}
        agent = await self._create("agents", name=name, adapterType="process", adapterConfig=sleeper)
        key = await self.api.call(f"agents/{agent}/keys", name="bench")
        await self._create("issues", title=f"Home of {name}", status="todo", assigneeAgentId=agent)

        async def live_run() -> str | None:
            runs = await self.api.get(f"companies/{company}/heartbeat-runs?agentId={agent}")
            return next((run["id"] for run in runs if run["status"] == "running" and run["processPid"]), None)

        env = clean_environment(self.home) | {
            "PAPERCLIP_API_URL": self.url,
            "PAPERCLIP_API_KEY": key["token"],
            "PAPERCLIP_COMPANY_ID": company,
            "PAPERCLIP_AGENT_ID": agent,
            "PAPERCLIP_RUN_ID": await until("a Paperclip run", live_run, every=0.1),
        }
        program = MODULES / "@paperclipai/mcp-server/dist/stdio.js"
        session = await PaperclipMcp.spawn("node", program, cwd=self.home, env=env)
        self.sessions.append(session)
        await session.call("paperclipMe")  # The first call opens its connection.
        return session

    async def new_board(self, tasks: int, clients: int) -> list[Worker]:
        await self._new_company()
        company, prefix = self.company["id"], self.company["issuePrefix"]
        with psycopg.connect(self.database_url) as database:
            rows = [(company, n, f"{prefix}-{n}", title(n), DESCRIPTION) for n in range(1, tasks + 1)]
            database.cursor().executemany(INSERT_ISSUE, rows)
            database.execute("UPDATE companies SET issue_counter = %s WHERE id = %s", [tasks, company])
            database.execute("ANALYZE")
        return [PaperclipWorker(self) for _ in range(clients)]

    async def new_pairs(self, pairs: int) -> list[Worker]:
        await self._new_company()
        threads = [await self._create("issues", title=title(n), status="todo") for n in range(pairs)]
        return [PaperclipPair(self, thread) for thread in threads]

    async def count_done(self) -> int:
        with psycopg.connect(self.database_url) as database:
            done = "SELECT id FROM issues WHERE company_id = %s AND status = 'done'"
            return database.execute(done, [self.company["id"]]).rowcount


@dataclass
class PaperclipWorker(Worker):
    product: Paperclip
    mcp: PaperclipMcp = field(init=False)
    batch = WRITES_PER_RUN // (len(PROGRESS) + 1)

    async def prepare(self) -> None:
        self.mcp = await self.product.new_agent()

    async def cycle(self, number: int, timings: Timings) -> None:
        call = self.mcp.call
        issue = f"{self.product.company['issuePrefix']}-{number}"
        await timings.time("next", call("paperclipInboxLite"))
        await timings.time("claim", call("paperclipCheckoutIssue", issueId=issue))
        for note in PROGRESS:
            await timings.time("progress", call("paperclipAddComment", issueId=issue, body=note))
        await timings.time("complete", call("paperclipUpdateIssue", issueId=issue, status="done"))


@dataclass
class PaperclipPair(Worker):
    """Two agents that talk in the comments of an issue."""

    product: Paperclip
    thread: str
    agents: list[PaperclipMcp] = field(init=False)
    batch = WRITES_PER_RUN

    async def prepare(self) -> None:
        self.agents = [await self.product.new_agent(), await self.product.new_agent()]

    async def cycle(self, number: int, timings: Timings) -> None:
        for writer, reader in (self.agents, self.agents[::-1]):
            sent = await writer.call("paperclipAddComment", issueId=self.thread, body=title(number))
            [read] = await reader.call("paperclipListComments", issueId=self.thread, order="desc", limit=1)
            assert read["id"] == sent["id"]
