"""The Inbox as people read it, and dismissing a notice from it."""

import re

from pydantic import Field

from claimboard.board.basics.refusals import not_found
from claimboard.board.basics.shapes import Id, Output, Page, Time, Write, bad_cursor
from claimboard.board.calls.operations import operation
from claimboard.board.core import attention, events, tasks
from claimboard.board.core.attention import Attention
from claimboard.board.core.inbox import IS_PUT_OFF, IS_SHOWN
from claimboard.board.core.inbox_kinds import KINDS
from claimboard.board.loop import questions, receipts
from claimboard.board.loop.questions import QuestionView
from claimboard.board.loop.receipts import ReceiptView
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.claims import InboxItem, Question, Receipt
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

ITEM_ID = re.compile(f"({'|'.join(kind.id_prefix for kind in KINDS.values())})_[0-9a-f]+")


class ItemView(Output):
    item_id: str
    kind: str
    text: str = Field(description="The question, the notice, or why the task needs a person")
    created_at: Time
    later_until: Time | None
    task_id: str | None
    key: str | None
    title: str | None
    project: str | None
    receipt_id: str | None
    question_id: str | None
    notice_id: str | None
    receipt: ReceiptView | None
    question: QuestionView | None


def item_view(tx: Tx, item: InboxItem) -> ItemView:
    task = tx.get(Task, item.task_id) if item.task_id else None
    return ItemView(
        item_id=item.id,
        kind=item.kind,
        text=item.text,
        created_at=item.created_at,
        later_until=item.later_until,
        task_id=item.task_id,
        key=tasks.key(task) if task else None,
        title=task.title if task else None,
        project=task.project if task else None,
        receipt_id=item.receipt_id,
        question_id=item.question_id,
        notice_id=item.id if _is_dismissible(item) else None,
        receipt=receipts.view(tx, tx.get(Receipt, item.receipt_id)) if item.receipt_id else None,
        question=questions.view(tx, tx.get(Question, item.question_id)) if item.question_id else None,
    )


def _is_dismissible(item: InboxItem) -> bool:
    return KINDS[item.kind].settled_by == "dismiss_notice"


class GetInbox(Page):
    limit: int = Field(50, ge=1, le=200)
    later: bool = Field(False, description="List what was put off instead")


class Inbox(Output):
    items: list[ItemView]
    attention: Attention
    next_cursor: str | None


@operation(Who.PEOPLE)
def get_inbox(tx: Tx, args: GetInbox) -> Inbox:
    """What waits on people: reviews, questions and stuck tasks, oldest first, then proposals, then notices."""
    if args.cursor and not ITEM_ID.fullmatch(args.cursor):
        raise bad_cursor()
    shown = IS_PUT_OFF if args.later else IS_SHOWN
    rows: list[InboxItem] = tx.all(
        f"SELECT * FROM inbox_items i WHERE {shown} AND i.id > :after ORDER BY i.id LIMIT :limit",
        after=args.cursor or "",
        limit=args.limit + 1,
    )
    page, cursor = args.cut(rows, lambda item: item.id)
    return Inbox(
        items=[item_view(tx, item) for item in page], attention=attention.measure(tx), next_cursor=cursor
    )


class DismissNotice(Write):
    notice_id: Id


class Dismissed(Output):
    notice_id: str


@operation(Who.PEOPLE)
def dismiss_notice(tx: Tx, args: DismissNotice) -> Dismissed:
    """Take a notice out of the Inbox."""
    notice = tx.find(InboxItem, args.notice_id)
    if notice is None or not _is_dismissible(notice):
        raise not_found("notice", args.notice_id, "get_inbox lists the notices.")
    if notice.closed_at is None:
        tx.update(InboxItem, notice, closed_at=tx.now)
        events.log(tx, "notice.dismissed", notice.task_id, notice_id=notice.id)
    return Dismissed(notice_id=notice.id)
