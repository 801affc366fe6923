"""Looking after receivers of every kind: how they fare, their delivery log, tests and removal."""

import json
from typing import Annotated, Literal

from pydantic import Field

from claimboard.board.basics.refusals import Refusal, not_found
from claimboard.board.basics.shapes import Id, Input, Output, Page, Time, Write
from claimboard.board.calls.operations import operation
from claimboard.board.core import event_types, events, queueing
from claimboard.board.policy import rights
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.members import Member
from claimboard.board.storage.tables.notifications import Delivery, Receiver
from claimboard.board.storage.transaction import Tx

KINDS = ("push", "email", "apprise", "webhook")
DeliveryState = Literal["pending", "delivered", "failed", "skipped"]


class ReceiverView(Output):
    receiver_id: str
    kind: str
    label: str
    url: str | None
    events: list[str]
    created_at: Time
    pending: bool
    failing: bool
    last_success_at: Time | None
    last_failure_at: Time | None
    last_failure: str | None


class Receivers(Output):
    email: str | None
    mail_is_set_up: bool
    receivers: list[ReceiverView]


@operation(Who.PEOPLE)
def list_receivers(tx: Tx, args: Input) -> Receivers:
    """Your devices and mailbox, and the workspace's Apprise targets and webhooks, each with its last failure."""
    return Receivers(
        email=tx.get(Member, tx.caller.id).email,
        mail_is_set_up=bool(tx.settings.smtp_url),
        receivers=[
            ReceiverView(
                receiver_id=receiver.id,
                kind=kind,
                label=receiver.label,
                url=receiver.url
                if kind == "webhook" and rights.may_manage_receiver(tx.caller, receiver)
                else None,
                events=json.loads(receiver.events),
                created_at=receiver.created_at,
                pending=receiver.due_at is not None,
                failing=receiver.failures > 0,
                last_success_at=receiver.last_success_at,
                last_failure_at=receiver.last_failure_at,
                last_failure=receiver.last_failure,
            )
            for kind in KINDS
            for receiver in queueing.receivers(tx, kind)
            if rights.may_see_receiver(tx.caller, receiver)
        ],
    )


class OnReceiver(Write):
    receiver_id: Id


class Removed(Output):
    removed: bool


@operation(Who.PEOPLE)
def remove_receiver(tx: Tx, args: OnReceiver) -> Removed:
    """Stop sending to one of your devices or, as the owner, to a webhook or an Apprise target."""
    receiver = _managed(tx, args.receiver_id)
    rights.require_to_remove_receiver(receiver)
    remove(tx, receiver)
    return Removed(removed=True)


def remove(tx: Tx, receiver: Receiver) -> None:
    queueing.remove(tx, receiver)
    if receiver.member_id is None:
        events.log(tx, "receiver.removed", receiver_id=receiver.id, kind=receiver.kind)


class TestReceiver(Write):
    receiver_id: Id = Field(description="A receiver's id, or `email` for your own mailbox")


class Queued(Output):
    delivery_id: int


@operation(Who.PEOPLE)
def test_receiver(tx: Tx, args: TestReceiver) -> Queued:
    """Send a test at once. It is tried once, and list_deliveries shows how it went."""
    receiver = _own_mailbox(tx) if args.receiver_id == "email" else _managed(tx, args.receiver_id)
    return _send_first(tx, receiver, queueing.add(tx, receiver, None, event_types.TEST))


class ListDeliveries(Page):
    receiver_id: Id
    state: DeliveryState | None = None


class DeliveryView(Output):
    delivery_id: int
    event_id: int | None
    event_type: str
    state: str
    attempts: int
    created_at: Time
    last_attempt_at: Time | None
    next_attempt_at: Time | None
    outcome: str | None


class Deliveries(Output):
    deliveries: list[DeliveryView]
    next_cursor: str | None


@operation(Who.PEOPLE)
def list_deliveries(tx: Tx, args: ListDeliveries) -> Deliveries:
    """A receiver's delivery log for the last 30 days, newest first."""
    receiver = _visible(tx, args.receiver_id)
    rows: list[Delivery] = tx.all(
        f"""SELECT * FROM deliveries WHERE receiver_id = :receiver AND id < :before
            {"AND state = :state" if args.state else ""} ORDER BY id DESC LIMIT :limit""",
        receiver=receiver.id,
        state=args.state,
        before=args.number(),
        limit=args.limit + 1,
    )
    page, cursor = args.cut(rows, lambda delivery: delivery.id)
    earliest = max(tx.now, receiver.paused_until or 0)
    views = [
        DeliveryView(
            delivery_id=row.id,
            event_id=row.event_id,
            event_type=row.event_type,
            state=row.state,
            attempts=row.attempts,
            created_at=row.created_at,
            last_attempt_at=row.last_attempt_at,
            next_attempt_at=max(row.due_at, earliest) if row.state == "pending" else None,
            outcome=row.outcome,
        )
        for row in page
    ]
    return Deliveries(deliveries=views, next_cursor=cursor)


class Redeliver(Write):
    delivery_id: Annotated[int, Field(ge=1, le=2**53)]


@operation(Who.PEOPLE)
def redeliver(tx: Tx, args: Redeliver) -> Queued:
    """Send a delivery's event again now, under the same webhook-id. One that is pending stops backing off."""
    delivery = tx.find(Delivery, args.delivery_id)
    if delivery is None:
        raise not_found("delivery", str(args.delivery_id), "list_deliveries gives the ids.")
    receiver = _managed(tx, delivery.receiver_id)
    if delivery.state != "pending":
        delivery = queueing.add(tx, receiver, delivery.event_id, delivery.event_type)
    return _send_first(tx, receiver, delivery)


def _send_first(tx: Tx, receiver: Receiver, delivery: Delivery) -> Queued:
    """Goes ahead of any pause or backlog, which would hide from the person whether the receiver is mended."""
    tx.update(Delivery, delivery, due_at=queueing.AHEAD_OF_ALL)
    tx.update(Receiver, receiver, paused_until=None)
    queueing.reschedule(tx, receiver, tx.now, "asked for")
    return Queued(delivery_id=delivery.id)


def _visible(tx: Tx, receiver_id: str) -> Receiver:
    receiver = tx.find(Receiver, receiver_id)
    if (
        receiver is None
        or receiver.removed_at is not None
        or not rights.may_see_receiver(tx.caller, receiver)
    ):
        raise not_found("receiver", receiver_id, "list_receivers gives the ids.")
    return receiver


def _managed(tx: Tx, receiver_id: str) -> Receiver:
    receiver = _visible(tx, receiver_id)
    rights.require_to_manage_receiver(tx.caller, receiver)
    return receiver


def _own_mailbox(tx: Tx) -> Receiver:
    for mailbox in queueing.mailboxes(tx):
        if mailbox.member_id == tx.caller.id:
            return mailbox
    if tx.settings.smtp_url:
        raise Refusal("no_mailbox", "You have no e-mail address.", "Set one with update_account.")
    raise Refusal("no_mailbox", "This server sends no mail.", "Start it with CLAIMBOARD_SMTP_URL.")
