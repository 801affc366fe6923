"""An attachment's bytes. A transaction writes or deletes only a few parts, so that it is soon over."""

from claimboard.board.storage.tables.attachments import AttachmentPart
from claimboard.board.storage.transaction import Tx

PART_BYTES = 2**18
PARTS_AT_ONCE = 4
BYTES_AT_ONCE = PART_BYTES * PARTS_AT_ONCE


def append(tx: Tx, attachment_id: str, content: bytes) -> None:
    pieces = (content[start : start + PART_BYTES] for start in range(0, len(content), PART_BYTES))
    tx.insert_many(AttachmentPart, [{"attachment_id": attachment_id, "content": each} for each in pieces])


def read(tx: Tx, attachment_id: str) -> bytes:
    statement = "SELECT content FROM attachment_parts WHERE attachment_id = :id ORDER BY id"
    return b"".join(tx.column(statement, id=attachment_id))


def discard(attachment_id: str, tx: Tx) -> bool:
    """Deletes some of an attachment that is on no task, and at last its row. True while there is more."""
    if not tx.value("SELECT 1 FROM attachments WHERE id = :id AND task_id IS NULL", id=attachment_id):
        return False
    some = f"SELECT id FROM attachment_parts WHERE attachment_id = :id LIMIT {PARTS_AT_ONCE}"
    if tx.run(f"DELETE FROM attachment_parts WHERE id IN ({some})", id=attachment_id) == PARTS_AT_ONCE:
        return True
    tx.run("DELETE FROM attachments WHERE id = :id", id=attachment_id)
    return False
