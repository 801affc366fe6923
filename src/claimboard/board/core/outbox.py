"""What workflows have yet to hear. An entry is written in the transaction that it tells of."""

from collections import defaultdict

from claimboard.board.storage.tables.records import OutboxEntry
from claimboard.board.storage.transaction import Tx

# One send costs Temporal far more than a call costs here, so a step that nobody waits on waits for others to join it.
ROUTINE_STEPS = frozenset({"claim", "progress", "request", "pickup", "working"})
MERGE_SECONDS = 0.3
# A relay that takes entries has this long to send them before another may.
SEND_SECONDS = 8
MAX_BACKOFF_SECONDS = 30


def tell(tx: Tx, kind: str, subject_id: str, step: str) -> None:
    """Has the workflow `<kind>-<subject_id>` told of a step, and started if need be."""
    if tx.answering != subject_id:
        due_at = tx.now + (MERGE_SECONDS if step in ROUTINE_STEPS else 0)
        tx.insert(OutboxEntry, kind=kind, subject_id=subject_id, step=step, due_at=due_at)


def tell_claim(tx: Tx, run_id: str | None, step: str) -> None:
    if run_id:
        tx.run("UPDATE runs SET revision = revision + 1 WHERE id = :id", id=run_id)
        tell(tx, "claim", run_id, step)


def any_due(tx: Tx) -> bool:
    return tx.value("SELECT 1 FROM outbox WHERE due_at <= :now LIMIT 1") is not None


def take(tx: Tx, limit: int) -> list[str]:
    """Reserves the subjects that have waited longest, so that other relays leave them alone."""
    due = tx.column(
        "SELECT subject_id FROM outbox WHERE due_at <= :now ORDER BY due_at LIMIT :limit", limit=limit
    )
    subjects = list(dict.fromkeys(due))
    tx.run(
        "UPDATE outbox SET due_at = :due WHERE subject_id IN :ids", due=tx.now + SEND_SECONDS, ids=subjects
    )
    return subjects


def entries_of(tx: Tx, subjects: list[str]) -> list[list[OutboxEntry]]:
    """Each subject's entries, in order."""
    grouped = defaultdict(list)
    for entry in tx.all("SELECT * FROM outbox WHERE subject_id IN :ids ORDER BY id", ids=subjects):
        grouped[entry.subject_id].append(entry)
    return list(grouped.values())


def finish(tx: Tx, sent: list[OutboxEntry], failed: list[OutboxEntry]) -> None:
    tx.run("DELETE FROM outbox WHERE id IN :ids", ids=[entry.id for entry in sent])
    for attempts in {entry.attempts for entry in failed}:
        tx.run(
            "UPDATE outbox SET attempts = attempts + 1, due_at = :due WHERE id IN :ids",
            due=tx.now + min(0.25 * 2 ** min(attempts, 10), MAX_BACKOFF_SECONDS),
            ids=[entry.id for entry in failed if entry.attempts == attempts],
        )


def pending(tx: Tx) -> int:
    return int(tx.value("SELECT count(*) FROM outbox"))
