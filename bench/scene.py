"""What a story plays on: a grown board, its callers, and the door whose calls are being timed."""

from dataclasses import dataclass
from typing import Any

from bench.claimboard import Agent
from bench.report import Timings
from bench.seeding import CHAIN_STEP
from bench.stages import Stage
from claimboard.board.catalog import OPERATIONS
from claimboard.board.policy.roles import Who


@dataclass
class Scene(Stage):
    receiver_url: str  # A mock on loopback, for all that the server sends out.
    door: str
    timings: Timings

    async def call(self, label: str, by: Agent | None = None, /, **arguments: Any) -> Any:
        """Time `operation`, or `operation, variant`."""
        name = label.split(",")[0]
        by = self.caller(name, by)
        if OPERATIONS[name].is_tool and self.door == "MCP":
            return await self.timings.time(label, by.mcp.call(name, **arguments))
        work = by.rest.call(name, **arguments)
        return await (self.timings.time(label, work) if self.door == "REST" else work)

    def caller(self, name: str, by: Agent | None) -> Agent:
        """An agent makes the calls meant for agents, the owner the rest."""
        is_for_agents = OPERATIONS[name].is_tool or OPERATIONS[name].who is Who.RUNNERS
        return by or (self.agent if is_for_agents else self.owner)

    async def untimed(self, name: str, /, **arguments: Any) -> Any:
        return await self.board.person.call(name, **arguments)

    @property
    def chain_end(self) -> str:
        return f"T-{max(self.size - self.size % CHAIN_STEP, CHAIN_STEP)}"
