"""Settings for what the server sends out: notifications, webhooks, and each receiver's delivery log."""

from typing import Any

from fastapi import APIRouter, Response

from claimboard.api.web.forms import Posted, PostedList
from claimboard.api.web.rendering import redirect
from claimboard.api.web.visit import Visiting
from claimboard.board.basics.refusals import not_found
from claimboard.board.core.event_types import EVENT_TYPES

router = APIRouter(prefix="/settings")


@router.get("/notifications")
async def notifications(visit: Visiting) -> Response:
    return await visit.show("settings_notifications.html", listed=await visit.call("list_receivers"))


@router.post("/notifications")
async def add_service(visit: Visiting, url: Posted = "", label: Posted = "") -> Response:
    added = await visit.call("create_apprise_target", url=url, label=label.strip() or None)
    return redirect(f"/settings/receivers/{added.receiver_id}", "Added. A test is on its way.")


@router.post("/notifications/test")
async def test_mailbox(visit: Visiting) -> Response:
    await visit.call("test_receiver", receiverId="email")
    return redirect("/settings/notifications", "A test is on its way")


@router.get("/webhooks")
async def webhooks(visit: Visiting) -> Response:
    return await _show_webhooks(visit)


@router.post("/webhooks")
async def add_webhook(
    visit: Visiting, url: Posted = "", label: Posted = "", events: PostedList = ()
) -> Response:
    added = await visit.call("create_webhook", url=url, label=label.strip() or None, events=list(events))
    return await _show_webhooks(visit, secret=added.secret)


async def _show_webhooks(visit: Visiting, **made: str) -> Response:
    listed = await visit.call("list_receivers")
    return await visit.show("settings_webhooks.html", listed=listed, event_types=EVENT_TYPES, **made)


@router.get("/receivers/{id}")
async def delivery_log(visit: Visiting, id: str, cursor: str = "") -> Response:
    receiver = await _receiver(visit, id)
    log = await visit.call("list_deliveries", receiverId=id, cursor=cursor, limit=30)
    return await visit.show("settings_deliveries.html", receiver=receiver, log=log)


@router.post("/receivers/{id}/test")
async def send_test(visit: Visiting, id: str) -> Response:
    await visit.call("test_receiver", receiverId=id)
    return redirect(f"/settings/receivers/{id}", "A test is on its way")


@router.post("/receivers/{receiver}/redeliver")
async def redeliver(visit: Visiting, receiver: str, id: Posted) -> Response:
    await visit.call("redeliver", deliveryId=id)
    return redirect(f"/settings/receivers/{receiver}", "Sending it again")


@router.post("/receivers/{id}/remove")
async def remove(visit: Visiting, id: str) -> Response:
    kind = (await _receiver(visit, id)).kind
    await visit.call("remove_receiver", receiverId=id)
    return redirect(f"/settings/{'webhooks' if kind == 'webhook' else 'notifications'}", "Removed")


async def _receiver(visit: Visiting, id: str) -> Any:
    for receiver in (await visit.call("list_receivers")).receivers:
        if receiver.receiver_id == id:
            return receiver
    raise not_found("receiver", id)
