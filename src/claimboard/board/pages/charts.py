"""The figures of the Activity page's charts, for each of the last days."""

from dataclasses import dataclass
from datetime import date

from claimboard.board.activity.summary import duration
from claimboard.board.basics.shapes import as_time
from claimboard.board.core import ledger
from claimboard.board.core.ledger import DAY, HOUR
from claimboard.board.storage.tables.claims import IS_DECIDED
from claimboard.board.storage.transaction import Tx

DAYS = 14
MOST_DECISIONS_A_DAY = 200  # The mean is of these, if people made more.


@dataclass(frozen=True)
class Bar:
    day: date
    value: float
    text: str


def daily(tx: Tx) -> dict[str, list[Bar]]:
    starts = [ledger.day_of(tx)[0] - ago * DAY for ago in reversed(range(DAYS))]
    days = {start: as_time(start).date() for start in starts}
    spent = ledger.spent_by_each(tx, "day", [str(day) for day in days.values()], None)
    return {
        "Tasks finished": [_finished(tx, start, day) for start, day in days.items()],
        "Spend": [_spend(day, spent[str(day)]) for day in days.values()],
        "Mean wait for a person": [_wait(tx, start, day) for start, day in days.items()],
    }


def _finished(tx: Tx, start: float, day: date) -> Bar:
    total = tx.value(
        "SELECT sum(total) FROM finished_counts WHERE workspace_id = :workspace AND hour >= :first AND hour < :end",
        first=int(start // HOUR),
        end=int((start + DAY) // HOUR),
    )
    return Bar(day, total or 0, f"{total or 0:,}")


def _spend(day: date, amounts: ledger.Amounts) -> Bar:
    usage = ledger.usage(amounts)
    return Bar(day, usage.cost_usd or 0, usage.cost if any(amounts.values()) else "none reported")


def _wait(tx: Tx, start: float, day: date) -> Bar:
    mean = tx.value(
        f"""SELECT avg(waited) FROM (SELECT closed_at - created_at AS waited FROM inbox_items
              WHERE workspace_id = :workspace AND {IS_DECIDED} AND closed_at >= :start AND closed_at < :end
              ORDER BY closed_at DESC LIMIT {MOST_DECISIONS_A_DAY}) AS decided""",
        start=start,
        end=start + DAY,
    )
    return Bar(day, mean or 0, "no decision" if mean is None else duration(mean))
