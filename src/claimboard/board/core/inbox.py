"""What waits on people: the items that the rules add and close. inbox_kinds.py has their kinds."""

from claimboard.board.basics.shapes import excerpt
from claimboard.board.core import events, outbox, queueing
from claimboard.board.core.inbox_kinds import NOTICE, Kind
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.claims import InboxItem, Run
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

MOST_OF_ONE_TASK = 20
QUOTED_CHARACTERS = 500
# The Inbox and the attention count share this condition, so they cannot disagree.
IS_SHOWN = "i.workspace_id = :workspace AND i.closed_at IS NULL AND coalesce(i.later_until, 0) <= :now"
IS_PUT_OFF = "i.workspace_id = :workspace AND i.closed_at IS NULL AND i.later_until > :now"


def add(
    tx: Tx,
    kind: Kind,
    text: str,
    task: Task | None,
    run_id: str | None,
    *,
    receipt_id: str | None = None,
    question_id: str | None = None,
) -> InboxItem:
    """`run_id` names the claim whose workflow keeps the item's timers. The caller tells that workflow."""
    item: InboxItem = tx.insert(
        InboxItem,
        id=new_id(kind.id_prefix),
        kind=kind.name,
        text=text,
        task_id=task.id if task else None,
        run_id=run_id,
        receipt_id=receipt_id,
        question_id=question_id,
    )
    _enter(tx, item)
    if run_id is None:
        _tell_its_timer(tx, item, kind.name)
    return item


def notice(tx: Tx, text: str, task: Task | None = None) -> InboxItem:
    return add(tx, NOTICE, text, task, None)


def notice_with_quote(tx: Tx, headline: str, quote: str, task: Task | None = None) -> InboxItem:
    """The quote is added afterwards, to keep it out of the event log, which every agent can read."""
    item = notice(tx, headline, task)
    tx.update(InboxItem, item, text=f"{headline}\n\n{excerpt(quote, QUOTED_CHARACTERS)}".strip())
    return item


def withdraw_notice(tx: Tx, notice_id: str | None) -> None:
    """Takes out a notice that no longer holds, or that a person has dealt with in another way."""
    if notice_id and tx.run(
        "UPDATE inbox_items SET closed_at = :now WHERE id = :id AND closed_at IS NULL", id=notice_id
    ):
        events.log(tx, "notice.dismissed", notice_id=notice_id)


def open_items(tx: Tx, task: Task, kinds: list[Kind]) -> list[InboxItem]:
    """The oldest first. Only notices can be so many that some are left out."""
    items: list[InboxItem] = tx.all(
        f"""SELECT * FROM inbox_items WHERE task_id = :id AND kind IN :kinds AND closed_at IS NULL
            ORDER BY kind, id LIMIT {MOST_OF_ONE_TASK}""",
        id=task.id,
        kinds=[kind.name for kind in kinds],
    )
    return sorted(items, key=lambda item: item.id)


def close(tx: Tx, task: Task, kinds: list[Kind], step: str) -> None:
    for item in open_items(tx, task, kinds):
        tx.update(InboxItem, item, closed_at=tx.now)
        outbox.tell_claim(tx, item.run_id, step)


def put_off(tx: Tx, item: InboxItem, until: float) -> None:
    tx.update(InboxItem, item, later_until=until, remind_at=None)
    _tell_its_timer(tx, item, "later")


def settle(tx: Tx, run: Run) -> None:
    """Brings back what was put off until now, and reminds people of what has waited too long."""
    for item in tx.all("SELECT * FROM inbox_items WHERE run_id = :id AND closed_at IS NULL", id=run.id):
        settle_item(tx, item)


def settle_item(tx: Tx, item: InboxItem) -> None:
    if item.later_until is not None and item.later_until <= tx.now:
        _enter(tx, item, timed=True)
        _tell_its_timer(tx, item, "back from later")
    elif item.remind_at is not None and item.remind_at <= tx.now:
        tx.update(InboxItem, item, remind_at=None)
        reminded = events.log(
            tx, "inbox.reminded", item.task_id, item.run_id, timed=True, item_id=item.id, kind=item.kind
        )
        queueing.to_mailboxes(tx, reminded)
        _tell_its_timer(tx, item, "reminder")


def _tell_its_timer(tx: Tx, item: InboxItem, step: str) -> None:
    """An item of no claim, such as a notice, has a small workflow of its own."""
    if item.run_id:
        outbox.tell_claim(tx, item.run_id, step)
    else:
        outbox.tell(tx, "reminder", item.id, step)


def _enter(tx: Tx, item: InboxItem, *, timed: bool = False) -> None:
    tx.update(InboxItem, item, later_until=None, remind_at=tx.now + tx.settings.reminder_seconds)
    entered = events.log(
        tx,
        "inbox.entered",
        item.task_id,
        item.run_id,
        timed=timed,
        item_id=item.id,
        kind=item.kind,
        text=item.text,
    )
    queueing.to_devices_and_targets(tx, entered)
