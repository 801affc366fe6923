"""get_usage: what has been spent, and on what."""

from typing import Annotated, Literal

from pydantic import Field

from claimboard.board.basics.shapes import AnyCase, Page, Start, bad_cursor
from claimboard.board.calls.operations import operation
from claimboard.board.core import ledger, tasks
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx


class GetUsage(Page):
    limit: int = Field(50, ge=1, le=200)
    since: Start | None = None
    by: Annotated[Literal["task", "tree", "agent", "project", "model", "day"], AnyCase] = "day"


class UsageRow(ledger.Usage):
    key: str | None = Field(description="A task's key, an id, a name or a date. null for what has none")
    name: str | None = Field(description="A task's title, or an agent's name")


class UsageRows(ledger.Usage):
    rows: list[UsageRow]
    next_cursor: str | None


@operation(Who.ANYONE)
def get_usage(tx: Tx, args: GetUsage) -> UsageRows:
    """Tokens and cost in all, and for each task, tree, agent, project, model or day: those that spent last come
    first. A cost that nobody reported, and that prices do not give, is null."""
    before, last = _position(args.cursor)
    found = tx.all(
        """SELECT subject, last_at FROM usage_sums WHERE workspace_id = :workspace AND dimension = :by AND hour = 0
             AND last_at >= :since AND (last_at, subject) < (:before, :last)
           ORDER BY last_at DESC, subject DESC LIMIT :limit""",
        by=args.by,
        since=args.since or 0,
        before=before,
        last=last,
        limit=args.limit + 1,
    )
    page, cursor = args.cut(found, lambda row: f"{row.last_at!r} {row.subject}")
    spent = ledger.spent_by_each(tx, args.by, [row.subject for row in page], args.since)
    return UsageRows(
        **dict(ledger.usage(ledger.spent(tx, "workspace", since=args.since))),
        rows=[_row(tx, args.by, subject, amounts) for subject, amounts in spent.items() if _has_any(amounts)],
        next_cursor=cursor,
    )


def _has_any(amounts: ledger.Amounts) -> bool:
    return any(amount > 0 for name, amount in amounts.items() if name != "priced")


def _position(cursor: str | None) -> tuple[float, str]:
    at, _, subject = (cursor or "1e12").partition(" ")
    try:
        return float(at), subject
    except ValueError:
        raise bad_cursor() from None


def _row(tx: Tx, by: str, subject: str, amounts: ledger.Amounts) -> UsageRow:
    key, name = subject or None, None
    if subject and by == "task":
        task = tx.get(Task, subject)
        key, name = tasks.key(task), task.title
    elif by == "agent":
        name = tx.name_of(subject)
    return UsageRow(**dict(ledger.usage(amounts)), key=key, name=name)
