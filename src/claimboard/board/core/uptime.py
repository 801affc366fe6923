"""Time in which no server took calls does not count against an agent, which could not have been heard then.

Each API process beats in the latest row of `uptimes`. Once a beat is missed the server is away, and every term stands
still for whoever looks at it. The first beat after that extends the terms for good (timers/terms.py).
"""

from claimboard.board.storage.tables.records import Uptime
from claimboard.board.storage.transaction import Tx

LATEST = "FROM uptimes WHERE id = (SELECT max(id) FROM uptimes)"
# What to add to a term's end: 0 while the server is up. Otherwise it is the time since the last beat, and a margin
# that keeps a workflow from asking without pause about a term that stopped just short of its end.
AWAY = f"coalesce((SELECT :now - beat_at + (missed_at - beat_at) {LATEST} AND missed_at < :now), 0)"


def latest(tx: Tx) -> Uptime | None:
    """None if the board has never been served."""
    uptime: Uptime | None = tx.first(f"SELECT * {LATEST}")
    return uptime


def has_run_out(tx: Tx, term_end: float) -> bool:
    if term_end > tx.now:
        return False
    uptime = latest(tx)
    return uptime is None or tx.now <= uptime.missed_at or term_end <= uptime.beat_at


def silent_for(tx: Tx, last_heard_at: float) -> float:
    """How long the server has listened in vain, since it last came back."""
    uptime = latest(tx)
    if uptime and uptime.missed_at < tx.now:
        return 0
    return tx.now - max(last_heard_at, uptime.began_at if uptime else 0)
