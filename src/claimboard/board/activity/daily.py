"""The daily message: a summary by e-mail and on a person's devices, at a time of their choice."""

from datetime import datetime, time, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, StringConstraints

from claimboard.board.activity import readers, summary
from claimboard.board.basics.shapes import Input, Name, Output, Time, Write
from claimboard.board.calls.operations import operation
from claimboard.board.core import events, outbox, queueing
from claimboard.board.core.ledger import DAY
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.activity import Reader
from claimboard.board.storage.tables.members import Member
from claimboard.board.storage.tables.notifications import Receiver
from claimboard.board.storage.transaction import Tx

MOST_OF_EACH = 10


def _known_zone(name: str) -> str:
    try:
        return ZoneInfo(name).key
    except (KeyError, ValueError, OSError):
        raise ValueError("must be a time zone like Europe/Paris") from None


class SetDailySummary(Write):
    at: Annotated[str, StringConstraints(pattern="^([01]?[0-9]|2[0-3]):[0-5][0-9]$")] | None = Field(
        None, description="Like 08:00. Left out, there is no daily message"
    )
    timezone: Annotated[Name, AfterValidator(_known_zone)] = "UTC"


class DailySummary(Output):
    at: str | None
    timezone: str
    next_at: Time | None
    receivers: int = Field(description="The devices and the mailbox that it goes to")


def _receivers(tx: Tx, person_id: str) -> list[Receiver]:
    everybodys = (*queueing.receivers(tx, "push"), *queueing.mailboxes(tx))
    return [receiver for receiver in everybodys if receiver.member_id == person_id]


def _view(tx: Tx, reader: Reader | None) -> DailySummary:
    devices = sum(device.member_id == tx.caller.id for device in queueing.receivers(tx, "push"))
    has_mail = bool(tx.settings.smtp_url and tx.get(Member, tx.caller.id).email)
    at, zone, next_at = (reader.daily_time, reader.timezone, reader.due_at) if reader else (None, "UTC", None)
    return DailySummary(at=at, timezone=zone, next_at=next_at, receivers=devices + has_mail)


@operation(Who.PEOPLE)
def get_daily_summary(tx: Tx, args: Input) -> DailySummary:
    """When you get a daily summary, if you do."""
    return _view(tx, tx.find(Reader, tx.caller.id))


@operation(Who.PEOPLE)
def set_daily_summary(tx: Tx, args: SetDailySummary) -> DailySummary:
    """Get a summary each day, by e-mail and on your devices. A day with nothing to tell has none."""
    reader = readers.ensure(tx)
    tx.update(Reader, reader, daily_time=args.at and args.at.zfill(5), sent_at=None, timezone=args.timezone)
    _schedule(tx, reader, "set")
    return _view(tx, reader)


def _schedule(tx: Tx, reader: Reader, step: str) -> None:
    due_at = None
    if reader.daily_time:
        zone = ZoneInfo(reader.timezone)
        today = datetime.combine(
            datetime.fromtimestamp(tx.now, zone), time.fromisoformat(reader.daily_time), zone
        )
        due_at = (today if today.timestamp() > tx.now else today + timedelta(days=1)).timestamp()
    tx.update(Reader, reader, due_at=due_at, revision=reader.revision + 1)
    outbox.tell(tx, "summary", reader.id, step)


def send_if_due(tx: Tx, reader_id: str) -> None:
    """After an outage of any length it sends one, which goes back to the last that was sent."""
    reader = tx.get(Reader, reader_id)
    if reader.due_at is None or reader.due_at > tx.now:
        return
    if tx.get(Member, reader.id).removed_at is not None:
        tx.update(Reader, reader, daily_time=None)
    else:
        _send(tx, reader, summary.of(tx, reader.sent_at or reader.due_at - DAY, MOST_OF_EACH))
    tx.update(Reader, reader, sent_at=tx.now)
    _schedule(tx, reader, "sent")


def _send(tx: Tx, reader: Reader, found: summary.Summary) -> None:
    if any(found.counts.values()) or found.cost_usd:
        lists = found.model_dump(mode="json", include=set(found.counts))
        event = events.log(
            tx, "summary.sent", timed=True, member_id=reader.id, headline=found.headline, **lists
        )
        for receiver in _receivers(tx, reader.id):
            queueing.add(tx, receiver, event.id, event.type)
