"""One light MCP client for every product, so that the figures are the servers' and not an SDK's."""

import asyncio
import itertools
import json
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

import aiohttp

WITH_HANDSHAKE = "2025-06-18"  # Codex's revision, and the newest that all four products speak.
WITHOUT_HANDSHAKE = "2026-07-28"  # Claude Code's.
CLIENT = {"name": "bench", "version": "1"}


class Refused(Exception):
    """The server answered with an error. A refusal is never timed as if it were work."""


class Mcp(ABC):
    """An MCP session that makes one call at a time."""

    def __init__(self) -> None:
        self._ids = itertools.count(1)

    @abstractmethod
    async def _exchange(self, message: dict[str, Any]) -> Any:
        """Send a message and return its answer, or None for a notification."""

    async def _request(self, method: str, params: dict[str, Any]) -> Any:
        message = {"jsonrpc": "2.0", "id": next(self._ids), "method": method, "params": params}
        answer = await self._exchange(message)
        if "result" not in answer or answer["result"].get("isError"):
            raise Refused(f"{params.get('name', method)}: {answer}")
        return answer["result"]

    async def initialize(self) -> Self:
        await self._request(
            "initialize", {"protocolVersion": WITH_HANDSHAKE, "capabilities": {}, "clientInfo": CLIENT}
        )
        await self._exchange({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return self

    async def text(self, tool: str, /, **arguments: Any) -> str:
        result = await self._request("tools/call", {"name": tool, "arguments": arguments})
        return str(result["content"][0]["text"])

    async def call(self, tool: str, /, **arguments: Any) -> Any:
        return json.loads(await self.text(tool, **arguments))


class HttpMcp(Mcp):
    """As bare as the pipe to a peer: an HTTP library would take a tenth of the cores that the server needs."""

    revision = WITH_HANDSHAKE

    def __init__(self, url: str, token: str) -> None:
        super().__init__()
        self._address = urlsplit(url)
        self._head = (
            f"POST {self._address.path} HTTP/1.1\r\nHost: {self._address.netloc}\r\n"
            f"Authorization: Bearer {token}\r\nMCP-Protocol-Version: {self.revision}\r\n"
            "Accept: application/json, text/event-stream\r\nContent-Type: application/json\r\n"
        ).encode()
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def _exchange(self, message: dict[str, Any], headers: bytes = b"") -> Any:
        while self._idle and self._idle[-1][0].at_eof():
            self._idle.pop()[1].close()
        address = self._address
        reader, writer = (
            self._idle.pop() if self._idle else await asyncio.open_connection(address.hostname, address.port)
        )
        body = json.dumps(message).encode()
        writer.write(b"%b%bContent-Length: %d\r\n\r\n%b" % (self._head, headers, len(body), body))
        head = await reader.readuntil(b"\r\n\r\n")
        answer = await reader.readexactly(int(head.partition(b"content-length:")[2].split()[0]))
        self._idle.append((reader, writer))
        return json.loads(answer) if answer else None


class HandshakeFreeMcp(HttpMcp):
    """Each request says who sends it, and repeats its method and its tool in headers."""

    revision = WITHOUT_HANDSHAKE

    async def initialize(self) -> Self:
        return self

    async def _exchange(self, message: dict[str, Any], headers: bytes = b"") -> Any:
        message["params"]["_meta"] = {
            "io.modelcontextprotocol/protocolVersion": self.revision,
            "io.modelcontextprotocol/clientInfo": CLIENT,
            "io.modelcontextprotocol/clientCapabilities": {},
        }
        routing = f"Mcp-Method: {message['method']}\r\nMcp-Name: {message['params']['name']}\r\n"
        return await super()._exchange(message, headers + routing.encode())


REVISIONS = {client.revision: client for client in (HttpMcp, HandshakeFreeMcp)}


class StdioMcp(Mcp):
    def __init__(self, process: asyncio.subprocess.Process) -> None:
        super().__init__()
        self.process = process

    @classmethod
    async def spawn(cls, *command: str | Path, cwd: Path, env: dict[str, str]) -> Self:
        pipe, nowhere = asyncio.subprocess.PIPE, asyncio.subprocess.DEVNULL
        process = await asyncio.create_subprocess_exec(
            *command, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=nowhere, limit=2**26
        )
        return await cls(process).initialize()

    async def _exchange(self, message: dict[str, Any]) -> Any:
        assert self.process.stdin
        assert self.process.stdout
        self.process.stdin.write(json.dumps(message).encode() + b"\n")
        if "id" not in message:
            return None
        async for line in self.process.stdout:
            # Notifications come down the same pipe, and from Task Master plain log lines too.
            if line.startswith(b"{") and "method" not in (answer := json.loads(line)):
                return answer
        raise ConnectionError("The MCP server ended without answering.")

    async def close(self) -> None:
        if self.process.returncode is None:
            self.process.kill()
        await self.process.wait()


class Rest:
    """JSON over HTTP, with the same `call` as an MCP session."""

    def __init__(self, http: aiohttp.ClientSession, url: str, token: str | None = None) -> None:
        self._http = http
        self._url = url
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    async def call(self, path: str, /, **arguments: Any) -> Any:
        return await self._send("POST", path, json=arguments)

    async def get(self, path: str) -> Any:
        return await self._send("GET", path)

    async def _send(self, method: str, path: str, json: Any = None) -> Any:
        url = f"{self._url}/{path}"
        async with self._http.request(method, url, json=json, headers=self._headers) as response:
            if not response.ok:
                raise Refused(f"{path}: {response.status} {await response.text()}")
            return await response.json()


def http_session() -> aiohttp.ClientSession:
    # It drops an idle connection before a server would, so that no call is sent down one that is closing.
    return aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=3))
