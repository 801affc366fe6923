"""Every operation at its limits and past them: how long it holds the write lock and the event loop."""

import io
import json
import os
import time
from collections.abc import AsyncIterator, Awaitable
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Any

from bench import extremes
from bench.attaching import download, upload
from bench.claimboard import Agent
from bench.client import WITH_HANDSHAKE, Refused
from bench.hard_stories import HARD_STORIES
from bench.operations import DOORS, play, unplayed
from bench.probes import Probes
from bench.report import Cell, Options, Table, Timings, progress
from bench.scene import Scene
from bench.stages import stages
from claimboard.api.schemas import self_contained
from claimboard.board.catalog import OPERATIONS
from claimboard.board.core.attachments import LARGEST_BYTES
from tests.support.receiver import Receiver

GOAL_MS = 250
SIZE = 100_000
ROUNDS = 3


@dataclass
class Siege(Scene):
    """Plays a story with each call's arguments at their limits. An operation's first call also goes past them."""

    probes: Probes
    lock: Timings = field(default_factory=Timings)
    loop: Timings = field(default_factory=Timings)
    refusals: dict[str, tuple[float, str]] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)

    async def call(self, label: str, by: Agent | None = None, /, **arguments: Any) -> Any:
        name = label.split(",")[0]
        if name not in DOORS[self.door]:
            return await self.untimed(name, **arguments)
        schema, token = self_contained(OPERATIONS[name].takes), self.caller(name, by).token
        if name not in self.refusals:
            excesses = extremes.past_the_limits(schema, arguments)
            self.refusals[name] = max([await self._refusal(token, name, *excess) for excess in excesses])
        # An agent may not rewrite a person's task.
        body = self._body(name, extremes.at_the_limits(schema, arguments, adding=name != "update_task"))
        return self._answer(*await self._watch(label, self._send(token, name, body)))

    async def carry_the_largest_file(self) -> None:
        content = os.urandom(LARGEST_BYTES)
        id = (await self._watch("attach_file, the largest", upload(self, content)))["attachmentId"]
        if await self._watch("fetch_attachment, the largest", download(self, id)) != content:
            self.problems.append("The largest attachment came back changed.")
        await self.call("remove_attachment, the largest", attachmentId=id)

    async def _watch(self, label: str, work: Awaitable[Any]) -> Any:
        with self.probes.watching() as (lock, loop):
            result = await self.timings.time(label, work)
        self.lock[label].append(lock.ms)
        self.loop[label].append(loop.ms)
        return result

    async def _refusal(self, token: str, name: str, what: str, arguments: Any) -> tuple[float, str]:
        body, started = self._body(name, arguments), time.perf_counter()
        sent = await self._send(token, name, body)
        ms = (time.perf_counter() - started) * 1000
        try:
            self._answer(*sent)
        except Refused as refusal:
            if "invalid_argument" in str(refusal) or "too_large" in str(refusal):
                return ms, what
        self.problems.append(f"{name} did not refuse too much in {what}: {sent[1][:200]!r}")
        return ms, what

    # Encoding and decoding are kept off the clock, and would hold up the probes too.
    def _body(self, name: str, arguments: Any) -> bytes:
        call = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": "tools/call",
            "params": {"name": name, "arguments": arguments},
        }
        return json.dumps(call if self.door == "MCP" else arguments).encode()

    async def _send(self, token: str, name: str, body: bytes) -> tuple[int, bytes]:
        headers = {
            "Authorization": f"Bearer {token}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
            "MCP-Protocol-Version": WITH_HANDSHAKE,
        }
        url = f"{self.board.url}/api/{'mcp' if self.door == 'MCP' else f'v1/{name}'}"
        async with self.board.http.post(url, data=io.BytesIO(body), headers=headers) as response:
            return response.status, await response.read()

    def _answer(self, status: int, body: bytes) -> Any:
        answer = json.loads(body)
        if status != 200 or (self.door == "MCP" and "structuredContent" not in answer.get("result", ())):
            raise Refused(answer)
        return answer["result"]["structuredContent"] if self.door == "MCP" else answer

    def table(self) -> Table:
        rows: list[list[Cell]] = []
        over = []
        for label in sorted(self.timings):
            lock, loop, whole = (each.median(label) for each in (self.lock, self.loop, self.timings))
            refusal, what = self.refusals.pop(label.split(",")[0], (None, None))
            rows.append([label, lock, loop, whole, refusal, what])
            if max(ms or 0 for ms in (lock, loop, refusal)) > GOAL_MS:
                over.append(label)
        return Table(
            f"{self.door}: ms at the limits, with {self.size:,} tasks",
            ["", "Write lock", "Event loop", "Whole call", "Slowest refusal", "Of"],
            rows,
            note=f"Over the goal of {GOAL_MS} ms: {'; '.join(over) or 'none'}.",
            problems=self.problems + unplayed(self.door, rows),
        )


async def run(options: Options) -> AsyncIterator[Table]:
    with Receiver() as receiver:
        async with stages(replace(options, sizes=[max(options.sizes or [SIZE])])) as [stage]:
            with closing(Probes(stage.board.server.settings)) as probes:
                for door in DOORS:
                    siege = Siege(
                        **vars(stage), receiver_url=receiver.url, door=door, timings=Timings(), probes=probes
                    )
                    for _ in range(min(ROUNDS, options.samples)):
                        progress(f"{door} at the limits")
                        await play(siege)
                        for story in HARD_STORIES[door]:
                            await story(siege)
                        if door == "REST":
                            await siege.carry_the_largest_file()
                        await stage.board.drain_outbox()
                    yield siege.table()
