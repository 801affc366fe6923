"""Queues deliveries, in the transaction of the event that they tell of."""

import json
from weakref import WeakKeyDictionary

from claimboard.board.core import event_types, outbox
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.notifications import Delivery, Receiver
from claimboard.board.storage.tables.records import Event
from claimboard.board.storage.transaction import Tx

# How long a reminder waits for others, so that what arrived together is one e-mail.
GATHER_SECONDS = 60
# The due time of a delivery that a person has just asked for.
AHEAD_OF_ALL = 0

# A transaction reads the webhooks once, however many events it logs.
_webhooks: WeakKeyDictionary[Tx, list[Receiver]] = WeakKeyDictionary()


def receivers(tx: Tx, kind: str) -> list[Receiver]:
    """Without those of people who have left the workspace."""
    return tx.all(
        """SELECT * FROM receivers r WHERE workspace_id = :workspace AND kind = :kind AND removed_at IS NULL
           AND NOT EXISTS (SELECT 1 FROM members WHERE id = r.member_id AND removed_at IS NOT NULL) ORDER BY id""",
        kind=kind,
    )


def to_webhooks(tx: Tx, event: Event) -> None:
    if tx not in _webhooks:
        _webhooks[tx] = receivers(tx, "webhook")
    for webhook in _webhooks[tx]:
        if event_types.matches(event.type, json.loads(webhook.events)):
            add(tx, webhook, event.id, event.type)


def to_devices_and_targets(tx: Tx, event: Event) -> None:
    for receiver in (*receivers(tx, "push"), *receivers(tx, "apprise")):
        add(tx, receiver, event.id, event.type)


def to_mailboxes(tx: Tx, event: Event) -> None:
    for mailbox in mailboxes(tx):
        add(tx, mailbox, event.id, event.type, wait=min(GATHER_SECONDS, tx.settings.reminder_seconds / 2))


def mailboxes(tx: Tx) -> list[Receiver]:
    """One for each person with an address, made when first needed. The address is read at the time of sending."""
    if not tx.settings.smtp_url:
        return []
    known = {mailbox.member_id: mailbox for mailbox in receivers(tx, "email")}
    people = tx.column(
        """SELECT id FROM members
           WHERE workspace_id = :workspace AND kind = 'person' AND removed_at IS NULL AND email IS NOT NULL"""
    )
    return [
        known.get(id) or tx.insert(Receiver, id=new_id("eml"), kind="email", member_id=id, label="E-mail")
        for id in people
    ]


def add(tx: Tx, receiver: Receiver, event_id: int | None, event_type: str, wait: float = 0) -> Delivery:
    delivery: Delivery = tx.insert(
        Delivery, receiver_id=receiver.id, event_id=event_id, event_type=event_type, due_at=tx.now + wait
    )
    # A workflow that is busy or backing off is not told, so a dead receiver adds nothing to the outbox.
    due_at = max(delivery.due_at, receiver.paused_until or 0)
    if receiver.due_at is None or due_at < receiver.due_at:
        reschedule(tx, receiver, due_at, "queued")
    return delivery


def reschedule(tx: Tx, receiver: Receiver, due_at: float | None, step: str) -> None:
    tx.update(Receiver, receiver, due_at=due_at, revision=receiver.revision + 1)
    outbox.tell(tx, "delivery", receiver.id, step)


def remove(tx: Tx, receiver: Receiver) -> None:
    """Forgets its secrets and sends no more. Its deliveries may be many, so they are left to be pruned."""
    tx.update(Receiver, receiver, removed_at=tx.now, url="", secret="")
    if receiver.due_at is not None:
        reschedule(tx, receiver, None, "removed")
