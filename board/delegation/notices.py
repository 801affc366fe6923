"""The notices that delegation leaves in the Inbox."""

from board import events
from board.transaction import Tx


def dismiss(tx: Tx, notice_id: str | None) -> None:
    """Takes out a notice that a person has dealt with in another way."""
    if notice_id and tx.run(
        "UPDATE inbox_items SET closed_at = :now WHERE id = :id AND closed_at IS NULL", id=notice_id
    ):
        events.log(tx, "notice.dismissed", notice_id=notice_id)
