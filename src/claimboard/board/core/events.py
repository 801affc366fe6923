"""The event log. A workspace has one writer at a time, so its events' ids are in the order of commit."""

import json
from typing import Any

from pydantic.alias_generators import to_camel
from pydantic_core import to_json

from claimboard.board.basics.shapes import Output, Page, Time
from claimboard.board.calls.operations import operation
from claimboard.board.core import inbox_kinds, queueing
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.records import Event
from claimboard.board.storage.transaction import Tx


def log(
    tx: Tx,
    type: str,
    task_id: str | None = None,
    run_id: str | None = None,
    *,
    timed: bool = False,
    **data: Any,
) -> Event:
    """Records what happened. `timed` means that a deadline caused it, not the caller who noticed."""
    facts = to_json({to_camel(name): value for name, value in data.items() if value is not None}).decode()
    actor_id = None if timed else tx.actor_id
    event: Event = tx.insert(Event, type=type, actor_id=actor_id, task_id=task_id, run_id=run_id, data=facts)
    queueing.to_webhooks(tx, event)
    tx.wake(tx.workspace_id)
    return event


class EventView(Output):
    event_id: int
    type: str
    at: Time
    by: str | None
    by_name: str | None
    task_id: str | None
    run_id: str | None
    data: dict[str, Any]


def view(tx: Tx, event: Event) -> EventView:
    data = json.loads(event.data)
    if event.type.startswith("inbox."):  # Not stored, since the server's address may change.
        data["url"] = tx.settings.base_url + inbox_kinds.page_of(data.get("itemId", ""))
    return EventView(
        event_id=event.id,
        type=event.type,
        at=event.created_at,
        by=event.actor_id,
        by_name=tx.name_of(event.actor_id),
        task_id=event.task_id,
        run_id=event.run_id,
        data=data,
    )


class Events(Output):
    events: list[EventView]
    next_cursor: str | None
    latest_event_id: int


@operation(Who.ANYONE)
def list_events(tx: Tx, args: Page) -> Events:
    """The workspace's event log, oldest first. An eventId also serves as a cursor, to follow the log from there."""
    rows: list[Event] = tx.all(
        "SELECT * FROM events WHERE workspace_id = :workspace AND id > :after ORDER BY id LIMIT :limit",
        after=args.number(start=0),
        limit=args.limit + 1,
    )
    page, cursor = args.cut(rows, lambda event: event.id)
    latest = tx.value("SELECT max(id) FROM events WHERE workspace_id = :workspace")
    return Events(events=[view(tx, event) for event in page], next_cursor=cursor, latest_event_id=latest or 0)
