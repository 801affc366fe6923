"""What workflows have yet to hear. An entry is written in the transaction that it tells of."""

from collections import defaultdict
from typing import NamedTuple

from claimboard.board.storage.tables.records import OutboxEntry
from claimboard.board.storage.transaction import Tx

# One send costs Temporal far more than a call costs here, so a step that nobody waits on waits for others to join it.
ROUTINE_STEPS = frozenset(
    {
        "claim",
        "progress",
        "request",
        "pickup",
        "working",
        "unverified",
        "verifying",
        "verified",
        "trying",
        "pushing",
    }
)
MERGE_SECONDS = 0.3
# A relay that takes entries has this long to send them before another may.
SEND_SECONDS = 8
# From a quarter of a second, doubling up to half a minute.
BACKOFF_SECONDS = "CASE WHEN attempts < 7 THEN 0.25 * (1 << CAST(attempts AS integer)) ELSE 30 END"


class Addressee(NamedTuple):
    kind: str
    subject_id: str


def tell(tx: Tx, kind: str, subject_id: str, step: str) -> None:
    """Has the workflow `<kind>-<subject_id>` told of a step, and started if need be."""
    if tx.answering != subject_id:
        due_at = tx.now + (MERGE_SECONDS if step in ROUTINE_STEPS else 0)
        tx.insert(OutboxEntry, kind=kind, subject_id=subject_id, step=step, due_at=due_at)


def tell_claim(tx: Tx, run_id: str | None, step: str) -> None:
    if run_id:
        tx.run("UPDATE runs SET revision = revision + 1 WHERE id = :id", id=run_id)
        tell(tx, "claim", run_id, step)


def due(tx: Tx, limit: int) -> list[Addressee]:
    """The workflows of the entries that have waited longest."""
    entries = tx.all(
        "SELECT kind, subject_id FROM outbox WHERE due_at <= :now ORDER BY due_at LIMIT :limit", limit=limit
    )
    return list(dict.fromkeys(Addressee(entry.kind, entry.subject_id) for entry in entries))


def take(tx: Tx, limit: int) -> list[Addressee]:
    """Reserves what is due, so that other relays leave it alone."""
    taken = due(tx, limit)
    _set(tx, taken, f"due_at = :now + {SEND_SECONDS}")
    return taken


def entries_for(tx: Tx, addressee: Addressee) -> list[OutboxEntry]:
    statement = "SELECT * FROM outbox WHERE subject_id = :subject_id AND kind = :kind ORDER BY id"
    return tx.all(statement, **addressee._asdict())


def finish(tx: Tx, sent: list[OutboxEntry], failed: list[Addressee], untried: list[Addressee]) -> None:
    """Only what failed backs off, so that it parts from those that waited behind it."""
    tx.run("DELETE FROM outbox WHERE id IN :ids", ids=[entry.id for entry in sent])
    _set(tx, failed, f"attempts = attempts + 1, due_at = :now + {BACKOFF_SECONDS}")
    _set(tx, untried, "due_at = :now")


def _set(tx: Tx, addressees: list[Addressee], assignments: str) -> None:
    by_kind = defaultdict(list)
    for kind, subject_id in addressees:
        by_kind[kind].append(subject_id)
    for kind, ids in by_kind.items():
        tx.run(
            f"UPDATE outbox SET {assignments} WHERE subject_id IN :ids AND kind = :kind", kind=kind, ids=ids
        )


def pending(tx: Tx) -> int:
    return int(tx.value("SELECT count(*) FROM outbox"))
