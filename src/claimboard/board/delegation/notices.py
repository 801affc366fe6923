"""The notices that threads leave in the Inbox."""

from claimboard.board.core import inbox
from claimboard.board.storage.tables.delegation import Thread
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx


def post(tx: Tx, thread: Thread, headline: str, quote: str) -> None:
    notice = inbox.notice_with_quote(
        tx, headline, quote, tx.get(Task, thread.task_id) if thread.task_id else None
    )
    tx.update(Thread, thread, notice_id=notice.id)
