"""The kinds of Inbox item. The attention limit, the pages and the notifications all follow from this table."""

from dataclasses import dataclass
from typing import Literal

Settlement = Literal["review_task", "answer_question", "dismiss_notice"]


@dataclass(frozen=True)
class Kind:
    name: str
    id_prefix: str  # The Inbox is in the order of ids.
    settled_by: Settlement  # What review_task settles also leaves the Inbox when its task is moved.
    counts: bool  # Towards the attention limit.
    headline: str  # Of a notification, after the task's key.
    prompt: str  # On the task's page, if it asks for a decision.
    symbol: str  # An icon of templates/ui.html.
    tone: str


REVIEW = Kind(
    "review",
    id_prefix="itm",
    settled_by="review_task",
    counts=True,
    headline="needs a review",
    prompt="The work waits for your review.",
    symbol="review",
    tone="good",
)
QUESTION = Kind(
    "question",
    id_prefix="itm",
    settled_by="answer_question",
    counts=True,
    headline="has a question",
    prompt="A question waits for your answer.",
    symbol="question",
    tone="info",
)
STUCK = Kind(
    "stuck",
    id_prefix="itm",
    settled_by="review_task",
    counts=True,
    headline="is stuck",
    prompt="The task is stuck, and waits for you.",
    symbol="warning",
    tone="bad",
)
PROPOSAL = Kind(
    "proposal",
    id_prefix="itp",
    settled_by="review_task",
    counts=False,
    headline="proposes a next step",
    prompt="The task is done, and proposes a next step.",
    symbol="right",
    tone="info",
)
NOTICE = Kind(
    "notice",
    id_prefix="ntc",
    settled_by="dismiss_notice",
    counts=False,
    headline="has a notice",
    prompt="",
    symbol="bell",
    tone="neutral",
)

KINDS = {kind.name: kind for kind in (REVIEW, QUESTION, STUCK, PROPOSAL, NOTICE)}


def settled_by(*operations: Settlement) -> list[Kind]:
    return [kind for kind in KINDS.values() if kind.settled_by in operations]


DECISIONS = settled_by("review_task", "answer_question")

# A condition on a row of inbox_items. One test for each kind, since that is how SQLite sees that an index serves it.
COUNTS = " AND ".join(f"kind <> '{kind.name}'" for kind in KINDS.values() if not kind.counts)


def page_of(item_id: str) -> str:
    return f"/inbox?item={item_id}"
