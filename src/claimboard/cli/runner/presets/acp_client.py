"""Any agent that speaks the Agent Client Protocol. It runs under a keeper like any CMD, with a socket as its input."""

import asyncio
import json
import re
import socket
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from typing import Any, cast

import acp
from acp import schema
from dateutil.parser import isoparse

from claimboard.cli.editors import SERVER_NAME
from claimboard.cli.prose import Json, joined
from claimboard.cli.runner.presets import acp_actions, briefing
from claimboard.cli.runner.presets.acp_updates import Updates
from claimboard.cli.runner.presets.acp_usage import Counter
from claimboard.cli.runner.presets.sitting import DISMISSED, Sitting

SECONDS_TO_EXIT = 3
AT_A_LIMIT = (acp.RequestError.quota_exceeded().code, 429)  # The second is Gemini CLI's.
RESET_AFTER = re.compile(r"reset after (?:(\d+)h)?(?:(\d+)m)?(?:([\d.]+)s)?")
NO_TOOLS = (
    "Claimboard's tools are not connected. The `claimboard` command does the same: see `claimboard --help`."
)


def drive(sitting: Sitting, counter: Counter) -> None:
    asyncio.run(_drive(sitting, counter))


async def _drive(sitting: Sitting, counter: Counter) -> None:
    loop, (ours, theirs) = asyncio.get_running_loop(), socket.socketpair()
    pipes, updates = Pipes(ours), Updates(sitting, counter)

    def read(message: Json) -> None:
        sitting.process.hear()
        counter.read_response(message)
        loop.call_soon_threadsafe(pipes.received.put_nowait, message)

    with ours, theirs, ThreadPoolExecutor(1) as pool:
        running = loop.run_in_executor(pool, sitting.run, sitting.setting.command, theirs, read)
        running.add_done_callback(lambda _: pipes.received.put_nowait(None))
        agent = acp.connect_to_agent(cast(acp.Client, Client(sitting, updates)), pipes)
        talking = asyncio.create_task(_converse(agent, sitting, updates))
        await asyncio.wait([talking, running], return_when=asyncio.FIRST_COMPLETED)
        await asyncio.wait([talking], timeout=1)  # For the last words of an agent that has gone.
        has_answered = talking.done() and not talking.exception()
        if talking.done() and not isinstance(fault := talking.exception(), ConnectionError | None):
            sitting.event("note", f"The conversation broke off: {fault!r}")
        talking.cancel()
        updates.flush()
        await agent.close()
        await asyncio.wait([running], timeout=SECONDS_TO_EXIT)
        sitting.process.stop(DISMISSED)
        await running
    counter.settle()
    if has_answered:  # That is its result, however it went afterwards.
        sitting.exit_code, sitting.process.stopped_for = 0, None
    elif not sitting.exit_code or sitting.process.stopped_for == DISMISSED:
        sitting.error = "The agent ended without an answer in the Agent Client Protocol."


class Pipes:
    """The SDK's transport."""

    def __init__(self, to_agent: socket.socket) -> None:
        self._to_agent, self._sending = to_agent, asyncio.Lock()
        self._to_agent.setblocking(False)
        self.received: asyncio.Queue[Json | None] = asyncio.Queue()

    async def send(self, message: Json) -> None:
        async with self._sending:
            await asyncio.get_running_loop().sock_sendall(
                self._to_agent, json.dumps(message).encode() + b"\n"
            )

    async def receive(self) -> Json | None:
        return await self.received.get()

    async def close(self) -> None:
        with suppress(OSError):
            self._to_agent.shutdown(socket.SHUT_WR)


async def _converse(agent: acp.Agent, sitting: Sitting, updates: Updates) -> None:
    try:
        abilities = await _greet(agent)
        has_tools = bool(abilities.mcp_capabilities and abilities.mcp_capabilities.http)
        is_resumed = await _open_session(agent, abilities, sitting, [_board(sitting)] if has_tools else [])
        updates.begin()
        prompt = joined(
            briefing.prompt(sitting.setting.turn, resumed=is_resumed), None if has_tools else NO_TOOLS
        )
        answer = await agent.prompt(
            session_id=sitting.conversation.id, prompt=[schema.TextContentBlock(type="text", text=prompt)]
        )
    except acp.RequestError as error:
        sitting.error = joined(str(error), error.data and json.dumps(error.data, ensure_ascii=False), by=" ")
        sitting.is_at_a_limit, sitting.resets_at = error.code in AT_A_LIMIT, _reset_of(error)
    except ValueError as error:
        sitting.error = f"The agent's answer does not follow the Agent Client Protocol. {error}"
    else:
        if answer.stop_reason != "end_turn":
            sitting.error = f"The agent stopped early: {answer.stop_reason}."


async def _greet(agent: acp.Agent) -> schema.AgentCapabilities:
    """No files and no terminal are offered, so all that the agent does stays in its own sandbox."""
    session = schema.ClientSessionCapabilities(token_usage=schema.TokenUsageCapabilities())
    greeting = await agent.initialize(
        protocol_version=acp.PROTOCOL_VERSION,
        client_capabilities=schema.ClientCapabilities(session=session),
        client_info=schema.Implementation(name=SERVER_NAME, version=version("claimboard")),
    )
    return greeting.agent_capabilities or schema.AgentCapabilities()


def _board(sitting: Sitting) -> schema.HttpMcpServer:
    given = sitting.setting.environment
    bearer = schema.HttpHeader(name="Authorization", value=f"Bearer {given['CLAIMBOARD_TOKEN']}")
    return schema.HttpMcpServer(
        type="http", name=SERVER_NAME, url=f"{given['CLAIMBOARD_URL']}/api/mcp", headers=[bearer]
    )


async def _open_session(
    agent: acp.Agent, abilities: schema.AgentCapabilities, sitting: Sitting, servers: list[Any]
) -> bool:
    """Says whether it is the earlier conversation."""
    conversation, folder = sitting.conversation, str(sitting.setting.folder)
    can_resume = abilities.session_capabilities and abilities.session_capabilities.resume
    if conversation.id and (can_resume or abilities.load_session):
        resume = agent.resume_session if can_resume else agent.load_session
        with suppress(acp.RequestError):
            await resume(cwd=folder, session_id=conversation.id, mcp_servers=servers)
            return True
    if conversation.id:
        sitting.start_afresh()
    conversation.id = (await agent.new_session(cwd=folder, mcp_servers=servers)).session_id
    return False


def _reset_of(error: acp.RequestError) -> float | None:
    with suppress(TypeError, LookupError, ValueError, AttributeError):
        return isoparse(cast(Json, error.data)["resetsAt"]).timestamp()
    if found := RESET_AFTER.search(str(error)):
        return time.time() + sum(
            float(part or 0) * unit for part, unit in zip(found.groups(), (3600, 60, 1), strict=True)
        )
    return None


class Client:
    """What the agent may call."""

    def __init__(self, sitting: Sitting, updates: Updates) -> None:
        self._sitting, self._updates = sitting, updates

    async def session_update(self, session_id: str, update: Any, **_: Any) -> None:
        self._updates.read(update)

    async def request_permission(
        self,
        session_id: str,
        tool_call: schema.ToolCallUpdate,
        options: list[schema.PermissionOption],
        **_: Any,
    ) -> schema.RequestPermissionResponse:
        """Never chooses `allow_always`, since a person has allowed one action."""
        offered = {option.kind: option.option_id for option in reversed(options)}
        call = self._updates.note_call(tool_call)
        if "allow_once" not in offered:
            self._sitting.event("note", "The agent offers no way to allow this only once, so it is refused.")
            is_granted = False
        else:
            is_granted = acp_actions.needs_no_person(call, self._sitting.setting) or await _in_a_thread(
                lambda: self._sitting.ask(acp_actions.in_full(call), passes_on_words=False).is_granted
            )
        if chosen := offered.get("allow_once" if is_granted else "reject_once"):
            return schema.RequestPermissionResponse(
                outcome=schema.AllowedOutcome(outcome="selected", option_id=chosen)
            )
        return schema.RequestPermissionResponse(outcome=schema.DeniedOutcome(outcome="cancelled"))


async def _in_a_thread(work: Callable[[], bool]) -> bool:
    """Unlike with `asyncio.to_thread`, the turn's end does not wait for it."""
    loop, done, results = asyncio.get_running_loop(), asyncio.Event(), []

    def run() -> None:
        try:
            results.append(work())
        finally:
            with suppress(RuntimeError):  # The loop has closed.
                loop.call_soon_threadsafe(done.set)

    threading.Thread(target=run, daemon=True).start()
    await done.wait()
    return results == [True]
