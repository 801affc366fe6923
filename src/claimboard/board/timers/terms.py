"""The server's beat, and the full term that each lease, hold and turn gets when the server is back."""

from dataclasses import dataclass

import structlog

from claimboard.board.basics.settings import Settings
from claimboard.board.core import turns, uptime
from claimboard.board.loop.receipts import CHECKS_SECONDS
from claimboard.board.storage.tables.claims import IS_LIVE
from claimboard.board.storage.tables.records import Uptime
from claimboard.board.storage.transaction import Tx

SHORTEST_BEAT_SECONDS, LONGEST_BEAT_SECONDS = 0.2, 10
BEATS_PER_TERM = 10
BEATS_UNTIL_MISSED = 3
# A term that nobody renews is restarted only so often, or a server that keeps restarting would never end it.
# After that it is lengthened by just the time away.
MOST_RESTARTS = 2
UPTIMES_KEPT = 1000

log = structlog.get_logger()


@dataclass(frozen=True)
class Term:
    """The time that the rows of a table have in which to be heard from. Each has a column `restarts`."""

    table: str
    rows: str
    end: str
    seconds: float


def _terms(settings: Settings) -> list[Term]:
    return [
        Term("runs", f"{IS_LIVE} AND state = 'active'", "lease_expires_at", settings.lease_seconds),
        Term("runs", f"{IS_LIVE} AND state = 'held'", "lease_expires_at", settings.hold_seconds),
        Term("runs", "verifying", "lease_expires_at", CHECKS_SECONDS),
        Term("threads", "state = 'working'", "expires_at", settings.turn_seconds),
        Term("credentials", "kind = 'turn'", "expires_at", turns.token_seconds(settings)),
    ]


def beat_seconds(settings: Settings) -> float:
    shortest = min(term.seconds for term in _terms(settings))
    return min(max(shortest / BEATS_PER_TERM, SHORTEST_BEAT_SECONDS), LONGEST_BEAT_SECONDS)


def beat(tx: Tx, *, was_away: bool = False) -> None:
    """Notes that the server takes calls. `was_away` is for one that knows so, however short the time."""
    last = uptime.latest(tx)
    times = {"beat_at": tx.now, "missed_at": tx.now + BEATS_UNTIL_MISSED * beat_seconds(tx.settings)}
    if last and tx.now <= last.missed_at and not was_away:
        tx.update(Uptime, last, **times)
        return
    if last:
        _make_up_for_absence(tx, last)
    new = tx.insert(Uptime, began_at=tx.now, **times)
    tx.run("DELETE FROM uptimes WHERE id <= :old", old=new.id - UPTIMES_KEPT)


def _make_up_for_absence(tx: Tx, last: Uptime) -> None:
    """Workflows are not told: a timeout that comes early asks the database, and is armed again."""
    if tx.dialect == "postgresql":  # Or a rule could hold an old deadline against the new beat.
        tx.run("SELECT 1 FROM workspaces FOR NO KEY UPDATE")
    away = max(tx.now - last.beat_at, 0)
    extended = sum(_extend(tx, term, last, away) for term in _terms(tx.settings))
    tx.run("UPDATE turns SET lapses_at = :now, doubted = FALSE WHERE ended_at IS NULL AND lapses_at < :now")
    tx.run(
        "UPDATE agent_profiles SET turn_ends_at = :until WHERE turn_ends_at > :left",
        until=tx.now + tx.settings.turn_seconds,
        left=last.beat_at,
    )
    if extended:
        log.info("the server is back, and has extended what was running", away=round(away, 1), terms=extended)


def _extend(tx: Tx, term: Term, last: Uptime, away: float) -> int:
    # Only a renewal can have moved an end past where the last return put it.
    restarts = f"CASE WHEN {term.end} > :last_full THEN 1 ELSE restarts + 1 END"
    return tx.run(
        f"""UPDATE {term.table} SET restarts = {restarts},
                {term.end} = CASE WHEN {restarts} <= {MOST_RESTARTS} THEN :full ELSE {term.end} + :away END
            WHERE {term.rows} AND {term.end} > :left AND {term.end} < :full""",
        left=last.beat_at,
        away=away,
        full=tx.now + term.seconds,
        last_full=last.began_at + term.seconds,
    )
