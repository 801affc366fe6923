"""Calling a test server over MCP: with the official client, or with one bare request."""

import json
from contextlib import asynccontextmanager

import httpx2
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

ACCEPT = "application/json, text/event-stream"


def rpc(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def post(http, token, method, **params):
    headers = {"Authorization": f"Bearer {token}", "Accept": ACCEPT}
    return http.post("/api/mcp", json=rpc(method, **params), headers=headers)


def answer_of(http, token, tool, /, **arguments):
    """The JSON of one bare call's result, or of its refusal."""
    result = post(http, token, "tools/call", name=tool, arguments=arguments).json()["result"]
    return json.loads(result["content"][0]["text"])


@asynccontextmanager
async def connected(server, member, mode="auto"):
    async with (
        httpx2.AsyncClient(headers={"Authorization": f"Bearer {member.token}"}, timeout=60) as http,
        Client(streamable_http_client(f"{server.url}/api/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


async def call(client, tool, **arguments):
    """The result's JSON, or the refusal's, once it is seen to be in the form that every client accepts."""
    result = await client.call_tool(tool, arguments)
    [content] = result.content
    answer = json.loads(content.text)
    assert len(content.text.encode()) <= 45_000
    assert result.is_error == ("error" in answer)
    assert result.structured_content == (None if result.is_error else answer)
    return answer
