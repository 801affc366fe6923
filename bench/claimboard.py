"""Claimboard as the benchmarks run it: a real `claimboard serve`, on its default database."""

import asyncio
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import aiohttp
from temporalio.client import Client as TemporalClient

from bench import seeding
from bench.client import REVISIONS, WITH_HANDSHAKE, Mcp, Refused, Rest, http_session
from bench.processes import until
from bench.product import DESCRIPTION, OUTCOME, PROGRESS, Product, Worker
from bench.report import Timings
from claimboard.board.basics.settings import Settings
from claimboard.runtime.temporal.embedded import temporal_address
from tests.support.server import CLAIMBOARD, Server, environment
from tests.support.workspace import Member, Workspace, lease_of

# The defaults, but for the limits whose purpose is to stop a caller as fast as these.
SETTINGS: dict[str, Any] = {
    "sweep_seconds": Settings.model_fields["sweep_seconds"].default,
    "rate_per_minute": 0,
    "trees_per_hour": 0,
    "run_budget": 1_000_000,
}


@dataclass
class Agent:
    id: str
    token: str
    mcp: Mcp
    rest: Rest


class Claimboard(Product):
    name = "Claimboard"
    revision = WITH_HANDSHAKE  # Of MCP, for every section. The command line sets it.

    def __init__(self, server: Server, http: aiohttp.ClientSession) -> None:
        self.server = server
        self.http = http
        self.url = server.url
        self.urls = [server.url]  # New agents are spread over these.
        self.workflows_due = 0  # One for each cycle and round trip so far.
        self._agents = 0
        self._temporal: TemporalClient | None = None
        self.new_workspace()

    @classmethod
    @asynccontextmanager
    async def start(cls, *options: str, **settings: Any) -> AsyncIterator[Self]:
        with (
            tempfile.TemporaryDirectory() as folder,
            Server(folder, *options, **SETTINGS | settings) as server,
        ):
            server.caught_up()
            async with http_session() as http:
                yield cls(server, http)

    @property
    def pid(self) -> int:
        return int(self.server.process.pid)

    async def stop(self) -> None:
        await asyncio.to_thread(self.server.stop)

    async def launch(self, **settings: Any) -> None:
        """Start again on the same data. Returns when calls are served and Temporal is up."""
        self.server.overrides |= settings
        await asyncio.to_thread(self.server.start)
        await asyncio.to_thread(self.server.caught_up)

    def new_workspace(self, name: str | None = None) -> None:
        self.workspace = Workspace(self.server.board, name=name)
        self.person = Rest(self.http, f"{self.url}/api/v1", self.workspace.person.token)

    async def connect(self, member: Member) -> Agent:
        self._agents += 1
        url = self.urls[self._agents % len(self.urls)]
        mcp = await REVISIONS[self.revision](f"{url}/api/mcp", member.token).initialize()
        return Agent(member.id, member.token, mcp, Rest(self.http, f"{url}/api/v1", member.token))

    async def command(self, member: Member, *arguments: str | Path) -> bytes:
        """Runs `claimboard` as a member, and gives what it printed."""
        pipe, env = asyncio.subprocess.PIPE, environment(url=self.url, token=member.token)
        process = await asyncio.create_subprocess_exec(
            CLAIMBOARD, *arguments, env=env, stdin=asyncio.subprocess.DEVNULL, stdout=pipe, stderr=pipe
        )
        output, errors = await process.communicate()
        if process.returncode:
            raise Refused(f"claimboard {arguments[0]}: {errors.decode()}")
        return output

    async def new_agent(self) -> Agent:
        return await self.connect(self.workspace.member("agent", f"agent {self._agents}"))

    async def add_tasks(self, count: int) -> None:
        """Open tasks with no history, like the peers'."""
        await asyncio.to_thread(seeding.add_tasks, self.workspace, range(1, count + 1))

    async def grow(self, size: int) -> None:
        """Bring the board to this many tasks, with dependency chains and long histories."""
        await asyncio.to_thread(seeding.grow, self.workspace, size)

    async def new_board(self, tasks: int, clients: int) -> list["ClaimWorker"]:
        self.new_workspace()
        await self.add_tasks(tasks)
        return [ClaimWorker(self, (await self.new_agent()).mcp) for _ in range(clients)]

    async def new_pairs(self, pairs: int) -> list["DelegatingPair"]:
        self.new_workspace()
        return [DelegatingPair(self, await self.new_agent(), await self.new_agent()) for _ in range(pairs)]

    async def prove_worker(self, running: int = 0) -> None:
        """Take a new task through a cycle and its workflow. The worker is the last part to come up."""
        await self.add_tasks(1)
        await ClaimWorker(self, (await self.new_agent()).mcp).cycle(0, Timings())
        await self.settle(running)

    async def count_done(self) -> int:
        return int((await self.person.call("get_board_state"))["counts"]["done"])

    async def drain_outbox(self) -> None:
        async def empty() -> bool:
            return not (await Rest(self.http, self.url).get("readyz"))["outboxPending"]

        await until("the outbox to empty", empty, every=0.05)

    async def settle(self, running: int = 0) -> None:
        """Wait until the outbox is empty, and Temporal itself lists every cycle's workflow as completed."""
        await self.drain_outbox()
        self._temporal = temporal = self._temporal or await TemporalClient.connect(
            temporal_address(self.server.settings)
        )

        async def caught_up() -> bool:
            found = await temporal.count_workflows(
                "WorkflowType IN ('claim', 'thread') GROUP BY ExecutionStatus"
            )
            counts = {group.group_values[0]: group.count for group in found.groups}
            return counts.get("Running", 0) == running and counts.get("Completed", 0) >= self.workflows_due

        await until("Temporal to catch up", caught_up, every=0.05 + running / 10_000)


@dataclass
class ClaimWorker(Worker):
    board: Claimboard
    mcp: Mcp
    pause: float = 0

    async def cycle(self, number: int, timings: Timings) -> None:
        async def call(step: str, tool: str, **arguments: Any) -> Any:
            answer = await timings.time(step, self.mcp.call(tool, **arguments))
            if self.pause:
                await asyncio.sleep(self.pause)
            return answer

        await call("next", "get_my_work")
        lease = lease_of(await call("claim", "start_task"))
        for note in PROGRESS:
            await call("progress", "report_progress", **lease, note=note)
        await call("complete", "complete_task", **lease, outcome=OUTCOME)
        self.board.workflows_due += 1


@dataclass
class DelegatingPair(Worker):
    board: Claimboard
    sender: Agent
    recipient: Agent
    unacknowledged: list[str] = field(default_factory=list)

    async def cycle(self, number: int, timings: Timings) -> None:
        thread = await self.send()
        await self.reply(thread)
        await self.read_reply(thread)

    async def send(self) -> str:
        """Send a request and have the recipient read it."""
        sent = await self.sender.mcp.call("agent_trigger", recipient=self.recipient.id, task=DESCRIPTION)
        [request] = (await self.recipient.mcp.call("agent_inbox"))["messages"]
        assert request["threadId"] == sent["threadId"]
        return str(sent["threadId"])

    async def reply(self, thread: str) -> None:
        await self.recipient.mcp.call("agent_reply", threadId=thread, result=OUTCOME)
        self.board.workflows_due += 1

    async def read_reply(self, thread: str, wait: int = 0) -> None:
        """Read the reply, and in the same call acknowledge the one before."""
        [reply] = (await self.sender.mcp.call("agent_inbox", waitSeconds=wait, ack=self.unacknowledged))[
            "messages"
        ]
        assert (reply["threadId"], reply["text"]) == (thread, OUTCOME)
        self.unacknowledged = [reply["messageId"]]
