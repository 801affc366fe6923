"""Recognises the one request that is worth answering without the SDK: a plain tool call before revision 2026-07-28.

For each such request the SDK sets up a whole session, with its streams and tasks, which costs more than the
call's transaction. Anything unusual or malformed is still the SDK's to answer.
"""

from contextlib import suppress
from typing import Any, Literal

from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import BaseModel, Field, ValidationError
from starlette.requests import Request
from starlette.types import Message, Receive


class Parameters(BaseModel, extra="forbid", strict=True):
    name: str
    arguments: dict[str, Any] | None = None
    meta: dict[str, Any] | None = Field(None, alias="_meta")


class ToolCall(BaseModel, extra="forbid", strict=True):
    jsonrpc: Literal["2.0"]
    id: int | str
    method: Literal["tools/call"]
    params: Parameters


def plain_tool_call(request: Request, body: bytes) -> ToolCall | None:
    headers = request.headers
    if (
        request.method == "POST"
        and headers.get("mcp-protocol-version") in HANDSHAKE_PROTOCOL_VERSIONS
        and headers.get("content-type") == "application/json"
        and "application/json" in headers.get("accept", "")
    ):
        with suppress(ValidationError):
            return ToolCall.model_validate_json(body)
    return None


def replaying(body: bytes, receive: Receive) -> Receive:
    """Gives the SDK a body that has already been read."""
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def again() -> Message:
        return unread.pop() if unread else await receive()

    return again
