"""The attention limit: no new work starts while people are behind."""

from pydantic import Field

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import Output, Write
from claimboard.board.calls.operations import operation
from claimboard.board.core import events, members
from claimboard.board.core.inbox import IS_SHOWN
from claimboard.board.core.inbox_kinds import COUNTS
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.members import Workspace
from claimboard.board.storage.tables.tasks import NEARS_REVIEW, REVIEW_MINUTES
from claimboard.board.storage.transaction import Tx

ITEMS_FOR_ONE_PERSON = 5
ITEMS_FOR_A_TEAM = 10
MINUTES = 45
# Of the row `t`. An agent's estimate counts only up to the default, or one agent could stop all the others.
COUNTED_MINUTES = f"""CASE WHEN coalesce(t.estimated_by_person, t.made_by_person) OR t.review_minutes < {REVIEW_MINUTES}
    THEN t.review_minutes ELSE {REVIEW_MINUTES} END"""
ALLOWED_CALLS = (
    *("report_progress", "request_input", "complete_task", "release_task"),
    *("get_my_work", "get_board_state", "get_task", "search"),
)


class Attention(Output):
    queue_size: int
    limit: int
    minutes: float
    minutes_limit: float
    oldest_age_seconds: int
    full: bool


def measure(tx: Tx) -> Attention:
    """What is on its way to the Inbox counts already, or agents would overfill it while the checks run."""
    waiting = tx.first(
        f"""SELECT count(*) AS size, coalesce(sum(minutes), 0) AS minutes, min(since) AS oldest FROM (
                SELECT {COUNTED_MINUTES} AS minutes, i.created_at AS since
                FROM inbox_items i CROSS JOIN tasks t WHERE {IS_SHOWN} AND {COUNTS} AND t.id = i.task_id
                UNION ALL
                SELECT {COUNTED_MINUTES}, t.review_foreseen_at
                FROM tasks t WHERE workspace_id = :workspace AND {NEARS_REVIEW}
            ) AS waiting"""
    )
    limit = tx.workspace.attention_items or (
        ITEMS_FOR_A_TEAM if members.count_people(tx) > 1 else ITEMS_FOR_ONE_PERSON
    )
    minutes_limit = tx.workspace.attention_minutes or MINUTES
    return Attention(
        queue_size=waiting.size,
        limit=limit,
        minutes=round(waiting.minutes, 2),
        minutes_limit=minutes_limit,
        oldest_age_seconds=int(tx.now - (waiting.oldest or tx.now)),
        full=waiting.size >= limit or waiting.minutes >= minutes_limit,
    )


def refusal(attention: Attention) -> Refusal:
    return Refusal(
        "attention_queue_full",
        f"People have {attention.queue_size} item(s), about {attention.minutes:g} minutes, waiting for them. "
        f"The limit is {attention.limit} items or {attention.minutes_limit:g} minutes.",
        "Start nothing new, and do not work without a claim. Finish what you hold, tell your user that the Inbox "
        "needs them, and try later.",
        **attention.model_dump(by_alias=False, exclude={"full"}),
        allowed_calls=ALLOWED_CALLS,
    )


class SetAttentionLimit(Write):
    items: int | None = Field(None, ge=1, le=1000)
    minutes: float | None = Field(None, gt=0, le=100_000)


@operation(Who.OWNER)
def set_attention_limit(tx: Tx, args: SetAttentionLimit) -> Attention:
    """Change how many items, or estimated minutes, may wait on people. null restores a default."""
    changes = {
        f"attention_{name}": getattr(args, name) for name in args.model_fields_set - {"idempotency_key"}
    }
    if changes:
        tx.update(Workspace, tx.workspace, **changes)
        events.log(tx, "workspace.limits_changed", items=args.items, minutes=args.minutes)
    return measure(tx)
