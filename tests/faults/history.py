"""What the clients asked and were told, which the checker then holds the database to."""

import itertools
import json
import time
from dataclasses import dataclass, field

import httpx2

from claimboard.board.catalog import OPERATIONS, TOOLS
from claimboard.cli.client import Refused
from tests.support.mcp_client import ACCEPT, rpc

NO_ANSWER = ("unreachable", "unavailable")
PATIENCE_SECONDS = 180
MCP_HEADERS = {"Accept": ACCEPT, "MCP-Protocol-Version": "2025-06-18"}


@dataclass
class Call:
    """`began` and `ended` are places in one order that all clients share."""

    caller: str
    operation: str
    arguments: dict
    began: int
    ended: int = 0
    tries: int = 0
    code: str = "ok"
    answer: dict = field(default_factory=dict)
    repeated: dict | None = None  # The answer when the same call was made again on purpose.

    @property
    def ok(self):
        return self.code == "ok"


@dataclass
class Command:
    """One start of a runner's command, and what its input said."""

    name: str
    task_id: str
    approval: dict | None


class History:
    def __init__(self):
        self.calls = []
        self.forgotten = []  # The calls between a backup and its restore.
        self.work = []  # The command that did each moment of work, in order.
        self.outages = []  # Pairs of times, between which no API process ran.
        self.order = itertools.count()

    def of(self, *operations):
        return [call for call in self.calls if call.operation in operations]

    @property
    def commands_on_steps(self):
        return list({command.name: command for command in self.work if command.approval}.values())

    def forget_all_but(self, count):
        self.forgotten += self.calls[count:]
        del self.calls[count:]

    def perform(self, member, send, operation, arguments, repeat):
        """Tries until there is an answer, as a careful client would: with the same idempotencyKey each time."""
        call = Call(member.id, operation, arguments, next(self.order))
        if OPERATIONS[operation].writes:
            call.arguments = arguments | {"idempotencyKey": f"call-{call.began}"}
        call.code, call.answer = self._insist(call, send)
        call.ended = next(self.order)
        if repeat and call.ok and OPERATIONS[operation].writes:
            call.repeated = self._insist(call, send)[1]
            call.tries -= 1
        self.calls.append(call)
        return call

    @staticmethod
    def _insist(call, send):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while True:
            call.tries += 1
            try:
                return "ok", send(call.operation, **call.arguments)
            except Refused as refusal:
                if refusal.code not in NO_ANSWER or time.monotonic() > deadline:
                    return refusal.code, refusal.body
            time.sleep(0.1)


class Doors:
    """Sends each try to any API process, by REST or MCP."""

    def __init__(self, clients, member, chance):
        self._clients, self._is_agent, self._chance = clients, not member.caller.is_person, chance

    def __call__(self, operation, /, **arguments):
        client = self._chance.choice(self._clients)
        if self._is_agent and operation in TOOLS and self._chance.random() < 0.5:
            return _call_tool(client, operation, arguments)
        return client.call(operation, **arguments)


def _call_tool(client, name, arguments):
    request = rpc("tools/call", name=name, arguments=arguments)
    try:
        response = client.http.post("/api/mcp", json=request, headers=MCP_HEADERS)
    except httpx2.TransportError as error:
        raise Refused({"error": "unreachable", "message": str(error)}) from error
    if not response.is_success:
        raise Refused(response.json())
    result = response.json()["result"]
    if result.get("isError"):
        raise Refused(json.loads(result["content"][0]["text"]))
    return result["structuredContent"]
