"""When each person last looked."""

from claimboard.board.basics.shapes import Output, Write
from claimboard.board.calls.operations import operation
from claimboard.board.core.ledger import DAY
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.activity import Reader
from claimboard.board.storage.transaction import Tx

# Looks that are closer together are one sitting, so that following a link and coming back loses nothing.
SITTING_SECONDS = 1800


def ensure(tx: Tx) -> Reader:
    reader: Reader = tx.find(Reader, tx.caller.id) or tx.insert(Reader, id=tx.caller.id)
    return reader


def _end_of_the_last_sitting(tx: Tx, reader: Reader | None) -> float | None:
    if reader is None or reader.looked_at is None:
        return None
    return reader.looked_before_at if tx.now - reader.looked_at < SITTING_SECONDS else reader.looked_at


def last_look(tx: Tx) -> float:
    return _end_of_the_last_sitting(tx, tx.find(Reader, tx.caller.id)) or tx.now - DAY


@operation(Who.PEOPLE)
def mark_summary_read(tx: Tx, args: Write) -> Output:
    """Note that you have looked. After half an hour, get_summary starts from here."""
    reader = ensure(tx)
    tx.update(Reader, reader, looked_before_at=last_look(tx), looked_at=tx.now)
    return Output()
