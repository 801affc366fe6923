"""What the MCP and REST doors share: who is calling, and how a refusal is sent."""

import structlog
from pydantic_core import to_json
from starlette.requests import Request
from starlette.responses import Response

from board.refusals import Refusal
from board.service import Board
from board.transaction import Caller

# A browser's session is not among them.
TOKEN_KINDS = ("bearer", "turn")

log = structlog.get_logger()


async def authenticate(board: Board, request: Request) -> Caller:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    caller = await board.authenticate(token.strip(), TOKEN_KINDS) if scheme.lower() == "bearer" else None
    if caller is None:
        raise Refusal(
            "unauthorized",
            "This token is unknown, expired or revoked." if token else "No bearer token was sent.",
            "Send `Authorization: Bearer <token>`. `claimboard admin token --agent NAME` makes one.",
        )
    return caller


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
    if refusal.code == "unauthorized":
        headers["WWW-Authenticate"] = "Bearer"
    if wait := refusal.details.get("retry_after_seconds"):
        headers["Retry-After"] = str(wait)
    return Response(to_json(refusal.as_json()), refusal.http_status, headers, "application/json")
