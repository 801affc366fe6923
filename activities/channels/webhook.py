"""Webhooks, signed as the Standard Webhooks specification describes."""

from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_json
from standardwebhooks.webhooks import Webhook

from claimboard.activities.channels import post
from claimboard.activities.fetching import Fetcher
from claimboard.board.core.event_types import TEST
from claimboard.board.notifications.attempts import Parcel
from claimboard.board.storage.tables.notifications import Receiver


async def send(fetcher: Fetcher, webhook: Receiver, parcel: Parcel) -> str:
    now = datetime.now(UTC)
    event = parcel.event
    payload: dict[str, Any] = {
        "type": event.type if event else TEST,
        "timestamp": event.at if event else now,
        "eventId": event.event_id if event else None,
        "workspaceId": webhook.workspace_id,
        "data": {},
    }
    if event:
        subject = event.model_dump(include={"by", "by_name", "task_id", "run_id"})
        payload["data"] = subject | {"taskKey": parcel.task_key} | event.data
    body = to_json(payload)
    headers = {
        "Content-Type": "application/json",
        "webhook-id": parcel.id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Webhook(webhook.secret).sign(parcel.id, now, body),
    }
    return await post(fetcher, webhook.url, headers, body)
