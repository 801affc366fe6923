"""Deletes short-lived rows, so that only the board's own record grows. The relay empties the outbox."""

from claimboard.board.storage.transaction import Tx

# Calls wait for the write lock meanwhile.
ROWS_AT_ONCE = 200
WEEK = 7 * 86_400

# Each table, and which of its rows are no longer needed. An index serves each condition.
EXPIRED = {
    "idempotent_results": "expires_at <= :now",
    # A week later, so that whoever wonders why a token has stopped working can still see it.
    "credentials": f"(expires_at <= :now - {WEEK} OR revoked_at <= :now - {WEEK})",
    "join_links": "expires_at <= :now",
    "logins": "expires_at <= :now",
    "oauth_tokens": "expires_at <= :now",
    "throttles": "paid_off_at <= :now",
    "long_answers": "expires_at <= :now",
    "turns": "ended_at <= :now - 30 * 86400",
    "incidents": "noted_at <= :now - 90 * 86400",
    "log_chunks": "created_at <= :now - 30 * 86400",
    "batches": "ended_at <= :now - 30 * 86400",
    "deliveries": "created_at <= :now - 30 * 86400",
}


def prune(tx: Tx) -> bool:
    """Deletes a batch from each table. True if there may be more."""
    return ROWS_AT_ONCE in [tx.run(deletion(table)) for table in EXPIRED]


def deletion(table: str) -> str:
    """The condition stands twice, because on PostgreSQL a row can be renewed after it was picked."""
    picked = f"SELECT id FROM {table} WHERE {EXPIRED[table]} LIMIT {ROWS_AT_ONCE}"
    return f"DELETE FROM {table} WHERE id IN ({picked}) AND {EXPIRED[table]}"
