"""A stretch of a whole column, in its order."""

from dataclasses import dataclass

from claimboard.board.core import columns
from claimboard.board.core.tasks import Card
from claimboard.board.storage.transaction import Tx

# The columns whose order decides what agents take.
STATUSES = ("backlog", "todo")


@dataclass
class Stretch:
    cards: list[Card]
    skipped: int
    # The cards just outside it, past which its first and its last can be moved.
    above: Card | None
    below: Card | None


def read(tx: Tx, status: str, project: str | None, skipped: int, length: int) -> Stretch:
    """It is found by counting, since a cursor would name a card that the person may be about to move."""
    lead = min(skipped, 1)
    cards = columns.cards(tx, status, project, lead + length + 1, skipped - lead)
    above, shown, below = cards[:lead], cards[lead : lead + length], cards[lead + length :]
    return Stretch(shown, skipped, next(iter(above), None), next(iter(below), None))
