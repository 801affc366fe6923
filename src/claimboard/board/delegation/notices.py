"""The notices that threads leave in the Inbox."""

from claimboard.board.core import events, inbox
from claimboard.board.storage.tables.claims import InboxItem
from claimboard.board.storage.tables.delegation import Thread
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

QUOTED_CHARACTERS = 500


def excerpt(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 1]}…"


def with_quote(tx: Tx, headline: str, quote: str, task: Task | None = None) -> InboxItem:
    """The quote is added afterwards, to keep it out of the event log, which every agent can read."""
    notice = inbox.notice(tx, headline, task)
    tx.update(InboxItem, notice, text=f"{headline}\n\n{excerpt(quote, QUOTED_CHARACTERS)}".strip())
    return notice


def post(tx: Tx, thread: Thread, headline: str, quote: str) -> None:
    notice = with_quote(tx, headline, quote, tx.get(Task, thread.task_id) if thread.task_id else None)
    tx.update(Thread, thread, notice_id=notice.id)


def dismiss(tx: Tx, notice_id: str | None) -> None:
    """Takes out a notice that a person has dealt with in another way."""
    if notice_id and tx.run(
        "UPDATE inbox_items SET closed_at = :now WHERE id = :id AND closed_at IS NULL", id=notice_id
    ):
        events.log(tx, "notice.dismissed", notice_id=notice_id)
