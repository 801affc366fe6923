"""The Connect page: each client's set-up, with this server's address filled in."""

from authlib.common.security import is_secure_transport
from fastapi import APIRouter, Response

from claimboard.api.addresses import MCP_PATH, origin_of
from claimboard.api.web.visit import Visiting

router = APIRouter()
CLIENTS = {
    "claude": "Claude Code",
    "codex": "Codex",
    "cursor": "Cursor",
    "chatgpt": "ChatGPT",
    "other": "Other",
}


@router.get("/connect")
async def connect(visit: Visiting, client: str = "") -> Response:
    origin = origin_of(visit.request)
    return await visit.show(
        "connect.html",
        clients=CLIENTS,
        client=client if client in CLIENTS else "claude",
        origin=origin,
        url=origin + MCP_PATH,
        can_sign_in=is_secure_transport(origin),
        connected=await visit.call("list_tokens", kind="oauth", limit=5),
    )
