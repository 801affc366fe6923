"""What static/push.js calls to turn this browser's notifications on and off."""

from typing import Annotated, Any

from fastapi import APIRouter, Body

from claimboard.api.web.visit import Visiting
from claimboard.board.pages import devices

router = APIRouter(prefix="/push")


Endpoint = Annotated[str, Body(embed=True, pattern=r"^[!-~]+$")]


@router.post("/key")
async def key(visit: Visiting) -> Any:
    return (await visit.call("get_push_key")).public_key


@router.post("/subscribed")
async def subscribed(visit: Visiting, endpoint: Endpoint) -> bool:
    return await visit.read(devices.is_subscribed, endpoint)


@router.post("/subscribe")
async def subscribe(visit: Visiting, subscription: dict[str, Any]) -> Any:
    return await visit.call("subscribe_push", **subscription)


@router.post("/unsubscribe")
async def unsubscribe(visit: Visiting, endpoint: Endpoint) -> Any:
    return await visit.call("unsubscribe_push", endpoint=endpoint)
