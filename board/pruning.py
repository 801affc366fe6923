"""Deletes short-lived rows, so that only the board's own record grows. The relay empties the outbox."""

from board.transaction import Tx

# Calls wait for the write lock meanwhile.
ROWS_AT_ONCE = 200
WEEK = 7 * 86_400

# Each table, and which of its rows are no longer needed. An index serves each condition.
EXPIRED = {
    "idempotent_results": "expires_at <= :now",
    "join_links": "expires_at <= :now",
    "oauth_tokens": "expires_at <= :now",
    "throttles": "paid_off_at <= :now",
    "long_answers": "expires_at <= :now",
    "turns": "ended_at <= :now - 30 * 86400",
    "deliveries": "created_at <= :now - 30 * 86400",
}


def prune(tx: Tx) -> bool:
    """Deletes a batch from each table. True if there may be more."""
    deleted = [
        tx.run(
            f"DELETE FROM {table} WHERE id IN (SELECT id FROM {table} WHERE {condition} LIMIT {ROWS_AT_ONCE})"
        )
        for table, condition in EXPIRED.items()
    ]
    return ROWS_AT_ONCE in deleted
