"""How the whole server stands, for its metrics. These are numbers alone: no name, no text and no id."""

from dataclasses import dataclass

from claimboard.board.core import outbox
from claimboard.board.core.inbox_kinds import COUNTS
from claimboard.board.storage import counters
from claimboard.board.storage.tables.claims import IS_LIVE
from claimboard.board.storage.transaction import Tx
from claimboard.board.timers.backstops import BACKSTOPS, Backstop
from claimboard.board.timers.timelines import SWEPT
from claimboard.board.timers.timer import Timeline

# A punctual timer takes a moment too.
OVERDUE_AFTER_SECONDS = 5
IS_WAITING = f"closed_at IS NULL AND {COUNTS} AND coalesce(later_until, 0) <= :now"
MOST_WORKSPACES_MEASURED = 100
WATCHED: list[Timeline | Backstop] = [*SWEPT, *BACKSTOPS]


@dataclass(frozen=True)
class Vitals:
    live_leases: int
    outbox_pending: int
    outbox_age: float
    overdue: dict[str, int]
    sweeper_rescues: int
    attention_items: int
    attention_age: float


def read(tx: Tx) -> Vitals:
    waiting = tx.first(
        f"SELECT count(*) AS size, min(created_at) AS oldest FROM inbox_items WHERE {IS_WAITING}"
    )
    return Vitals(
        live_leases=tx.value(f"SELECT count(*) FROM runs WHERE {IS_LIVE}"),
        outbox_pending=outbox.pending(tx),
        outbox_age=_age(tx, tx.value("SELECT created_at FROM outbox ORDER BY id LIMIT 1")),
        overdue={
            watched.kind: tx.value(
                f"SELECT count(*) FROM ({watched.overdue_subjects}) AS due",
                before=tx.now - OVERDUE_AFTER_SECONDS,
            )
            for watched in WATCHED
        },
        sweeper_rescues=counters.total(tx, counters.SWEEPER_RESCUES),
        attention_items=waiting.size,
        attention_age=_age(tx, waiting.oldest),
    )


def busiest_workspaces(tx: Tx) -> list[str]:
    """Those in which most waits on people."""
    return tx.column(
        f"""SELECT workspace_id FROM inbox_items WHERE {IS_WAITING}
            GROUP BY workspace_id ORDER BY count(*) DESC LIMIT {MOST_WORKSPACES_MEASURED}"""
    )


def _age(tx: Tx, since: float | None) -> float:
    return max(tx.now - since, 0) if since else 0
