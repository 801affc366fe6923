"""What the doors share: the board, who is calling, and how a refusal is sent."""

import structlog
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response

from claimboard.api.addresses import MCP_PATH, RESOURCE_METADATA, SCOPE, origin_of
from claimboard.board.basics.refusals import Refusal
from claimboard.board.service import Board
from claimboard.board.storage.transaction import Caller

# A browser's session opens neither door. An OAuth token is issued for the MCP endpoint, and opens that alone.
TOKEN_KINDS = ("bearer", "turn")
MCP_TOKEN_KINDS = (*TOKEN_KINDS, "oauth")

log = structlog.get_logger()


class Unauthorized(Refusal):
    def __init__(self, message: str, challenge: str) -> None:
        hint = "Send `Authorization: Bearer <token>`. `claimboard admin token --agent NAME` makes one."
        super().__init__("unauthorized", message, hint)
        self.challenge = challenge


def board_of(request: Request) -> Board:
    board: Board = request.app.state.board
    return board


async def authenticate(board: Board, request: Request) -> Caller:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    is_mcp = request.scope["path"] == MCP_PATH
    kinds = MCP_TOKEN_KINDS if is_mcp else TOKEN_KINDS
    if scheme.lower() == "bearer" and (caller := await board.authenticate(token.strip(), kinds)):
        return caller
    challenge = ['error="invalid_token"'] if token else []
    if is_mcp:
        challenge += [
            f'resource_metadata="{origin_of(request)}{RESOURCE_METADATA}{MCP_PATH}"',
            f'scope="{SCOPE}"',
        ]
    raise Unauthorized(
        "This token is unknown, expired or revoked." if token else "No bearer token was sent.",
        f"Bearer {', '.join(challenge)}".strip(),
    )


def as_refusal(error: Exception, operation: str) -> Refusal:
    """A fault of the server's own is logged here, and tells the caller nothing of its cause."""
    if isinstance(error, Refusal):
        return error
    log.error("a call failed", operation=operation, exc_info=error)
    return Refusal(
        "internal_error", "The server failed, and changed nothing.", "Tell whoever runs the server."
    )


def refused(refusal: Refusal) -> Response:
    headers = {"Cache-Control": "no-store"}
    if isinstance(refusal, Unauthorized):
        headers["WWW-Authenticate"] = refusal.challenge
    if wait := refusal.details.get("retry_after_seconds"):
        headers["Retry-After"] = str(wait)
    return Response(to_json(refusal.as_json()), refusal.http_status, headers, "application/json")
