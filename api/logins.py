"""What `claimboard login` calls while it has no token yet. The page that confirms it is api/web/logins.py."""

from fastapi import APIRouter, Request, Response

from claimboard.api import rest
from claimboard.api.addresses import peer_of
from claimboard.api.calls import board_of
from claimboard.board.storage.transaction import Caller

router = APIRouter(prefix=rest.PREFIX, include_in_schema=False)


@router.post("/start_login")
async def start_login(request: Request) -> Response:
    return await _call(request, "start_login")


@router.post("/get_login")
async def get_login(request: Request) -> Response:
    return await _call(request, "get_login")


async def _call(request: Request, procedure: str) -> Response:
    stranger = Caller.stranger(peer_of(request))
    return rest.answered(await board_of(request).call(stranger, procedure, await rest.arguments_of(request)))
