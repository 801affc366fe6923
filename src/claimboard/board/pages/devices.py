"""Whether the browser in front of a person is one that the server notifies."""

from claimboard.board.storage.transaction import Tx


def is_subscribed(tx: Tx, endpoint: str) -> bool:
    return bool(
        tx.value(
            """SELECT 1 FROM receivers WHERE workspace_id = :workspace AND kind = 'push' AND removed_at IS NULL
                 AND member_id = :me AND url = :endpoint""",
            endpoint=endpoint,
        )
    )
