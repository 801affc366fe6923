"""What `claimboard doctor` asks the server."""

from collections.abc import Awaitable, Callable
from typing import Literal

from fastapi import APIRouter, Request

from claimboard.api.calls import authenticate
from claimboard.api.rest import PREFIX
from claimboard.board.basics.shapes import Output
from claimboard.board.service import Board
from claimboard.board.storage.transaction import Caller


class Finding(Output):
    part: str
    state: Literal["ok", "warning", "failed"]
    seen: str
    mend: str = ""


class Diagnosis(Output):
    findings: list[Finding]


# Whoever starts the server supplies this, since the API knows nothing of Temporal.
Examine = Callable[[Caller], Awaitable[list[Finding]]]


def router(board: Board, examine: Examine) -> APIRouter:
    routes = APIRouter(tags=["Health"])

    @routes.get(f"{PREFIX}/diagnosis", openapi_extra={"security": [{"bearer": []}]})
    async def diagnosis(request: Request) -> Diagnosis:
        """Whether Temporal, the workers, mail and sign-in work, and how to mend each."""
        return Diagnosis(findings=await examine(await authenticate(board, request)))

    return routes
