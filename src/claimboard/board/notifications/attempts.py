"""What a receiver is to be sent now, and when to try again after a failure."""

import json
from dataclasses import dataclass

from claimboard.board.core import events, inbox, queueing, tasks
from claimboard.board.core.events import EventView
from claimboard.board.notifications import receivers
from claimboard.board.storage.tables.claims import InboxItem
from claimboard.board.storage.tables.members import Member
from claimboard.board.storage.tables.notifications import Delivery, Receiver
from claimboard.board.storage.tables.records import Event
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

BATCH = 200
# A batch ends at its first failure, so little is prepared for a receiver that is failing.
BATCH_WHILE_FAILING = 10
LONGEST_BACKOFF_SECONDS = 3600
GIVE_UP_DAYS = 3
GIVEN_UP_AT_ONCE = 1000
# After this many failures in a row the receiver as a whole is paused, however much waits for it.
FAILURES_BEFORE_PAUSE = 3
LONGEST_PAUSE_SECONDS = 60
LONGEST_RETRY_AFTER_SECONDS = 86_400

SUMMARY = "summary.sent"
PENDING = "FROM deliveries WHERE receiver_id = :receiver AND state = 'pending'"


@dataclass(frozen=True)
class Parcel:
    """One delivery, with all that its message is made from. A test has no event."""

    delivery_id: int
    id: str  # By which its receiver knows a repeat.
    event: EventView | None = None
    task_key: str | None = None
    task_title: str | None = None
    item: InboxItem | None = None


@dataclass(frozen=True)
class Batch:
    receiver: Receiver
    email: str | None
    workspace: str
    parcels: list[Parcel]
    needless: list[int]  # Deliveries that nobody needs any more.


@dataclass(frozen=True)
class Attempt:
    delivery_ids: list[int]
    delivered: bool
    outcome: str
    receiver_is_gone: bool = False
    retry_after: float | None = None  # The seconds for which the receiver asked to be left alone.


def next_batch(tx: Tx, receiver_id: str) -> Batch | None:
    receiver = tx.find(Receiver, receiver_id)
    if receiver is None or receiver.due_at is None or receiver.due_at > tx.now:
        return None
    # A digest also takes the reminders that were still waiting for others to join them.
    is_digest = receiver.kind == "email"
    due: list[Delivery] = tx.all(
        f"SELECT * {PENDING} AND due_at <= :horizon ORDER BY due_at, id LIMIT :limit",
        receiver=receiver_id,
        horizon=tx.now + (queueing.GATHER_SECONDS if is_digest else 0),
        limit=BATCH_WHILE_FAILING if receiver.failures and not is_digest else BATCH,
    )
    person = tx.find(Member, receiver.member_id)
    email = person.email if person else None
    has_left = person is not None and person.removed_at is not None
    has_nowhere_to_go = has_left or (is_digest and not email)
    parcels = {
        delivery.id: None if has_nowhere_to_go else _parcel(tx, receiver, delivery) for delivery in due
    }
    return Batch(
        receiver,
        email,
        tx.workspace.name,
        parcels=[parcel for parcel in parcels.values() if parcel],
        needless=[id for id, parcel in parcels.items() if parcel is None],
    )


def _parcel(tx: Tx, receiver: Receiver, delivery: Delivery) -> Parcel | None:
    """None if it is to call people to something that no longer waits for them."""
    if delivery.event_id is None:
        return Parcel(delivery.id, _lasting_id("test", delivery))
    event = tx.get(Event, delivery.event_id)
    item = None
    if receiver.kind != "webhook" and event.type != SUMMARY:
        item = tx.get(InboxItem, json.loads(event.data)["itemId"])
        if item.closed_at is not None or (item.later_until or 0) > tx.now:
            return None
    task = tx.find(Task, event.task_id)
    key, title = (tasks.key(task), task.title) if task else (None, None)
    return Parcel(delivery.id, _lasting_id("evt", event), events.view(tx, event), key, title, item)


def _lasting_id(prefix: str, row: Event | Delivery) -> str:
    """After a restore, new rows take the numbers of those that were lost, but never their times too."""
    return f"{prefix}_{row.id}_{round(row.created_at * 1e6)}"


def topic(workspace_id: str) -> str:
    """An attempt is no event. Open pages hear of it, and calls that wait for events do not."""
    return f"deliveries:{workspace_id}"


def record(tx: Tx, receiver_id: str, needless: list[int], attempts: list[Attempt]) -> None:
    """Writes down what became of a batch, and works out when the next is due."""
    receiver = tx.get(Receiver, receiver_id)
    if receiver.removed_at is not None:
        return
    tx.wake(topic(tx.workspace_id))
    tx.run(
        "UPDATE deliveries SET state = 'skipped', outcome = 'It was no longer needed.' WHERE id IN :ids",
        ids=needless,
    )
    for attempt in attempts:
        if attempt.receiver_is_gone:
            _remove_as_gone(tx, receiver, attempt)
            return
        for delivery in tx.all("SELECT * FROM deliveries WHERE id IN :ids", ids=attempt.delivery_ids):
            _record_on_delivery(tx, delivery, attempt)
        _record_on_receiver(tx, receiver, attempt)
    if receiver.failures:
        _give_up_on_the_old(tx, receiver)
        receiver = tx.get(Receiver, receiver_id)  # The notice may have queued something for it.
    first = tx.value(f"SELECT due_at {PENDING} ORDER BY due_at LIMIT 1", receiver=receiver_id)
    due_at = None if first is None else max(first, receiver.paused_until or tx.now)
    queueing.reschedule(tx, receiver, due_at, "attempted")


def _remove_as_gone(tx: Tx, receiver: Receiver, attempt: Attempt) -> None:
    receivers.remove(tx, receiver)
    if receiver.member_id is None:
        inbox.notice(
            tx,
            f"{receiver.label} says that it is gone for good, so it was removed. "
            f"{attempt.outcome} The owner can add it again in Settings.",
        )


def _record_on_delivery(tx: Tx, delivery: Delivery, attempt: Attempt) -> None:
    is_test = delivery.event_id is None  # Somebody is watching, so it is tried once.
    tx.update(
        Delivery,
        delivery,
        state="delivered" if attempt.delivered else "failed" if is_test else "pending",
        due_at=tx.now + min(4**delivery.attempts, LONGEST_BACKOFF_SECONDS),
        attempts=delivery.attempts + 1,
        last_attempt_at=tx.now,
        outcome=attempt.outcome,
    )


def _record_on_receiver(tx: Tx, receiver: Receiver, attempt: Attempt) -> None:
    if attempt.delivered:
        tx.update(
            Receiver, receiver, failures=0, paused_until=None, people_were_told=False, last_success_at=tx.now
        )
        return
    tx.update(
        Receiver,
        receiver,
        failures=receiver.failures + 1,
        last_failure_at=tx.now,
        last_failure=attempt.outcome,
    )
    pause = min(attempt.retry_after or 0, LONGEST_RETRY_AFTER_SECONDS)
    if (excess := receiver.failures - FAILURES_BEFORE_PAUSE) >= 0:
        pause = max(pause, min(2**excess, LONGEST_PAUSE_SECONDS))
    if pause:
        tx.update(Receiver, receiver, paused_until=tx.now + pause)


def _give_up_on_the_old(tx: Tx, receiver: Receiver) -> None:
    given_up = tx.run(
        f"""UPDATE deliveries SET state = 'failed', outcome = coalesce(outcome, :failure)
            WHERE id IN (SELECT id {PENDING} ORDER BY id LIMIT {GIVEN_UP_AT_ONCE}) AND created_at <= :before""",
        receiver=receiver.id,
        failure=receiver.last_failure,
        before=tx.now - GIVE_UP_DAYS * 86_400,
    )
    if given_up and receiver.member_id is None and not receiver.people_were_told:
        tx.update(Receiver, receiver, people_were_told=True)
        inbox.notice(
            tx,
            f"Deliveries to {receiver.label} were given up after {GIVE_UP_DAYS} days. "
            f"{receiver.last_failure} The owner can send them again from Settings.",
        )
