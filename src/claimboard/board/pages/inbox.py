"""The Inbox page: the list, and the one item that is open beside it."""

from dataclasses import dataclass, field

from claimboard.board.core import attachments, inbox, tasks
from claimboard.board.core.attachments import AttachmentView
from claimboard.board.core.inbox import IS_PUT_OFF, IS_SHOWN
from claimboard.board.core.inbox_kinds import DECISIONS, KINDS, settled_by
from claimboard.board.core.tasks import TaskView
from claimboard.board.delegation import oversight, threads, viewing
from claimboard.board.delegation.viewing import ThreadView
from claimboard.board.loop import approvals, inbox_listing, questions
from claimboard.board.loop.approvals import ApprovalView
from claimboard.board.loop.briefing import RunView, run_view
from claimboard.board.loop.inbox_listing import GetInbox, Inbox, ItemView
from claimboard.board.loop.questions import QuestionView
from claimboard.board.loop.receipts import ReceiptView
from claimboard.board.pages import code
from claimboard.board.storage.tables.claims import InboxItem
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

MOST_COUNTED = 100
MOST_RUNS = 5
MOST_ATTACHMENTS = 20


@dataclass
class OpenItem:
    item: ItemView
    task: TaskView | None
    rework_note: str | None
    runs: list[RunView]  # Newest first.
    spent: dict[str, str]  # For a notice of a spent budget: its treeId, and the agentId that was stopped.
    reply: ThreadView | None  # For a notice of a reply.
    others: list[InboxItem] = field(default_factory=list)  # What else on its task waits for a decision.
    attached: list[AttachmentView] = field(default_factory=list)
    # For work under review, what led up to it.
    questions: list[QuestionView] = field(default_factory=list)
    approval: ApprovalView | None = None
    standing: code.Standing | None = None
    accepting: code.Accepting | None = None


@dataclass
class InboxPage:
    listed: Inbox
    later_count: int
    opened: OpenItem | None


def count(tx: Tx, condition: str = IS_SHOWN) -> int:
    some = f"SELECT 1 FROM inbox_items i WHERE {condition} LIMIT {MOST_COUNTED}"
    return int(tx.value(f"SELECT count(*) FROM ({some}) AS counted"))


def read(tx: Tx, args: GetInbox, item_id: str, task_key: str) -> InboxPage:
    """Opens the item that is asked for, by its id or its task, or else the first. A closed one stays shut."""
    listed = inbox_listing.get_inbox(tx, args)
    if task_key:
        task = tasks.find(tx, task_key)
        item = next(
            iter(decisions_on(tx, task) or inbox.open_items(tx, task, settled_by("dismiss_notice"))), None
        )
    else:
        item = tx.find(InboxItem, item_id or (listed.items[0].item_id if listed.items else ""))
    opened = _open(tx, item) if item and not item.closed_at else None
    return InboxPage(listed, count(tx, IS_PUT_OFF), opened)


def decisions_on(tx: Tx, task: Task) -> list[InboxItem]:
    return inbox.open_items(tx, task, DECISIONS)


def _open(tx: Tx, item: InboxItem) -> OpenItem:
    view = inbox_listing.item_view(tx, item)
    subject = oversight.subject_of_notice(tx, item.id)
    spent = subject if "treeId" in subject else {}
    reply = viewing.view(tx, threads.find(tx, subject["threadId"])) if "threadId" in subject else None
    if item.task_id is None:
        return OpenItem(view, None, None, [], spent, reply)
    task = tx.get(Task, item.task_id)
    opened = OpenItem(view, tasks.view(tx, task), task.rework_note, latest_runs(tx, task), spent, reply)
    opened.others = [other for other in decisions_on(tx, task) if other.id != item.id]
    opened.attached = _attached(tx, task, view.receipt, opened.runs)
    if KINDS[item.kind].settled_by == "review_task":
        opened.questions, opened.approval = _questions_to_read(tx, task), _latest_approval(tx, task)
        opened.standing, opened.accepting = code.standing(tx, task), code.accepting(tx, task, item)
    return opened


def _attached(tx: Tx, task: Task, receipt: ReceiptView | None, runs: list[RunView]) -> list[AttachmentView]:
    """An earlier run's screenshot would pass for one of the work that is under review."""
    run_id = receipt.run_id if receipt else runs[0].run_id if runs else None
    latest = attachments.latest(tx, task.id, MOST_ATTACHMENTS + 1)
    return [each for each in latest if each.run_id in (None, run_id)]


def _questions_to_read(tx: Tx, task: Task) -> list[QuestionView]:
    """Oldest first. Those that no person has answered, so that none is passed over unread."""
    states = ["open", "relayed"] if task.relayed else ["open"]
    asked = tx.all(
        f"""SELECT * FROM questions WHERE task_id = :id AND state IN :states
            ORDER BY id DESC LIMIT {questions.MOST_SHOWN}""",
        id=task.id,
        states=states,
    )
    return [questions.view(tx, question) for question in reversed(asked)]


def _latest_approval(tx: Tx, task: Task) -> ApprovalView | None:
    approval = tx.first("SELECT * FROM approvals WHERE task_id = :id ORDER BY id DESC LIMIT 1", id=task.id)
    return approvals.view(tx, task, approval) if approval else None


def latest_runs(tx: Tx, task: Task) -> list[RunView]:
    runs = tx.all(
        f"SELECT * FROM runs WHERE task_id = :id ORDER BY attempt DESC LIMIT {MOST_RUNS}", id=task.id
    )
    return [run_view(tx, run) for run in runs]
