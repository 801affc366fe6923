"""The kinds of Inbox item. The attention limit, the pages and the notifications all follow from this table."""

from dataclasses import dataclass
from typing import Literal

Settlement = Literal["review_task", "answer_question", "dismiss_notice"]


@dataclass(frozen=True)
class Kind:
    name: str
    settled_by: Settlement  # What review_task settles also leaves the Inbox when its task is moved.
    counts: bool  # Towards the attention limit.
    headline: str  # Of a notification, after the task's key.
    prompt: str  # On the task's page, if it asks for a decision.
    symbol: str  # An icon of templates/ui.html.
    tone: str

    @property
    def id_prefix(self) -> str:
        """The Inbox is in the order of ids, so what does not count comes last."""
        return "itm" if self.counts else "ntc"


REVIEW = Kind(
    "review",
    settled_by="review_task",
    counts=True,
    headline="needs a review",
    prompt="The work waits for your review.",
    symbol="review",
    tone="good",
)
QUESTION = Kind(
    "question",
    settled_by="answer_question",
    counts=True,
    headline="has a question",
    prompt="A question waits for your answer.",
    symbol="question",
    tone="info",
)
STUCK = Kind(
    "stuck",
    settled_by="review_task",
    counts=True,
    headline="is stuck",
    prompt="The task is stuck, and waits for you.",
    symbol="warning",
    tone="bad",
)
NOTICE = Kind(
    "notice",
    settled_by="dismiss_notice",
    counts=False,
    headline="has a notice",
    prompt="",
    symbol="bell",
    tone="neutral",
)

KINDS = {kind.name: kind for kind in (REVIEW, QUESTION, STUCK, NOTICE)}


def settled_by(*operations: Settlement) -> list[Kind]:
    return [kind for kind in KINDS.values() if kind.settled_by in operations]


DECISIONS = settled_by("review_task", "answer_question")


def _none_of(kinds: list[Kind]) -> str:
    """One test for each, since that is how SQLite sees that a partial index serves the condition."""
    return " AND ".join(f"kind <> '{kind.name}'" for kind in kinds)


# Conditions on a row of inbox_items.
COUNTS = _none_of([kind for kind in KINDS.values() if not kind.counts])
IS_DECISION = _none_of(settled_by("dismiss_notice"))
