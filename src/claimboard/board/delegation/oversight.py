"""What people see of delegation, and how they stop it or let it go on."""

from pydantic import Field

from claimboard.board.basics.refusals import Refusal, not_found
from claimboard.board.basics.shapes import Id, Output, Page, Time, Write, excerpt
from claimboard.board.calls.operations import operation
from claimboard.board.core import budget, events, inbox, ledger, members, ready_queue, tasks, turns
from claimboard.board.delegation import threads, viewing
from claimboard.board.delegation.viewing import ThreadView
from claimboard.board.loop import leases
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.claims import InboxItem, Run
from claimboard.board.storage.tables.delegation import Thread, Tree, Turn
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

SHOWN_CHARACTERS = 200
AFTER_EVERY_ID = "z"


class ListThreads(Page):
    member: Id | None = Field(None, description="Those that this agent or person sent or received")
    task_id: Id | None = None
    tree_id: Id | None = None


class Threads(Output):
    threads: list[ThreadView]
    next_cursor: str | None


@operation(Who.PEOPLE)
def list_threads(tx: Tx, args: ListThreads) -> Threads:
    """Threads, newest first, with the start of their texts. get_thread has the whole."""
    values = {
        "task_id": tasks.find(tx, args.task_id, "taskId").id if args.task_id else None,
        "tree_id": _tree(tx, args.tree_id).id if args.tree_id else None,
    }
    filters = [f"{column} = :{column}" for column, value in values.items() if value]
    if args.member:
        values["member"] = members.resolve(tx, args.member, "member", even_removed=True).id
        ways = [[*filters, f"{party} = :member"] for party in ("sender_id", "recipient_id")]
    else:
        ways = [filters or ["workspace_id = :workspace"]]
    newest = " UNION ".join(
        f"""SELECT id FROM (SELECT id FROM threads WHERE {" AND ".join(way)} AND id < :before
            ORDER BY id DESC LIMIT :limit) AS newest"""
        for way in ways
    )
    ids = tx.column(
        f"{newest} ORDER BY id DESC LIMIT :limit",
        before=args.cursor or AFTER_EVERY_ID,
        limit=args.limit + 1,
        **values,
    )
    return _page(tx, args, ids)


def _page(tx: Tx, args: Page, ids: list[str]) -> Threads:
    page, cursor = args.cut(ids, str)
    views = [viewing.view(tx, tx.get(Thread, id)) for id in page]
    for view in views:
        for name in ("text", "result", "late_result"):
            if text := getattr(view, name):
                setattr(view, name, excerpt(text, SHOWN_CHARACTERS))
    return Threads(threads=views, next_cursor=cursor)


class TreeView(Output):
    tree_id: str
    started_by: str
    started_by_name: str | None
    task_id: str | None
    budget: int
    spent: int
    budget_left: int
    open_threads: int
    cancelled: bool
    notice_id: str | None
    usage: ledger.Usage | None = None
    created_at: Time


def _view(tx: Tx, tree: Tree) -> TreeView:
    return TreeView(
        tree_id=tree.id,
        started_by=tree.started_by,
        started_by_name=tx.name_of(tree.started_by),
        task_id=tree.task_id,
        budget=tree.budget,
        spent=tree.spent,
        usage=ledger.of(tx, "tree", tree.id),
        budget_left=budget.left(tree),
        open_threads=len(_open_threads(tx, tree)),
        cancelled=tree.cancelled_at is not None,
        notice_id=tree.notice_id,
        created_at=tree.created_at,
    )


def _tree(tx: Tx, id: str) -> Tree:
    tree = tx.find(Tree, id)
    if tree is None:
        raise not_found("tree", id, "list_trees gives the trees, and each thread names its treeId.")
    return tree


def _open_threads(tx: Tx, tree: Tree) -> list[str]:
    """Parents come before their children."""
    statement = (
        "SELECT id FROM threads WHERE workspace_id = :workspace AND tree_id = :id AND closed_at IS NULL"
    )
    return sorted(tx.column(statement, id=tree.id))


class Trees(Output):
    trees: list[TreeView]
    next_cursor: str | None


@operation(Who.PEOPLE)
def list_trees(tx: Tx, args: Page) -> Trees:
    """Trees of delegation, newest first, with what each has spent."""
    rows: list[Tree] = tx.all(
        "SELECT * FROM trees WHERE workspace_id = :workspace AND id < :before ORDER BY id DESC LIMIT :limit",
        before=args.cursor or AFTER_EVERY_ID,
        limit=args.limit + 1,
    )
    page, cursor = args.cut(rows, lambda tree: tree.id)
    return Trees(trees=[_view(tx, tree) for tree in page], next_cursor=cursor)


class GetTree(Page):
    tree_id: Id
    limit: int = Field(100, ge=1, le=200)


class WholeTree(Threads):
    tree: TreeView


@operation(Who.PEOPLE)
def get_tree(tx: Tx, args: GetTree) -> WholeTree:
    """A tree and its threads, oldest first. Each thread names its parent."""
    tree = _tree(tx, args.tree_id)
    ids = tx.column(
        "SELECT id FROM threads WHERE tree_id = :id AND id > :after ORDER BY id LIMIT :limit",
        id=tree.id,
        after=args.cursor or "",
        limit=args.limit + 1,
    )
    return WholeTree(tree=_view(tx, tree), **dict(_page(tx, args, ids)))


class DecideOnTree(Write):
    tree_id: Id
    notice_id: Id | None = Field(None, description="The notice of its spent budget that you saw")


def _tree_as_seen(tx: Tx, args: DecideOnTree) -> Tree:
    tree = _tree(tx, args.tree_id)
    if args.notice_id and (args.notice_id != tree.notice_id or tree.cancelled_at is not None):
        message = "Somebody has dealt with this budget since you saw it."
        raise Refusal("stale_review", message, "Load the Inbox again to see how things stand.")
    return tree


@operation(Who.PEOPLE)
def cancel_tree(tx: Tx, args: DecideOnTree) -> TreeView:
    """Cancel a tree's open threads and stop the runners that work in it. It spends nothing more."""
    tree = _tree_as_seen(tx, args)
    if tree.cancelled_at is None:
        tx.update(Tree, tree, cancelled_at=tx.now)
        inbox.withdraw_notice(tx, tree.notice_id)
        events.log(tx, "tree.cancelled", tree.task_id, tree_id=tree.id)
        for id in _open_threads(tx, tree):
            threads.close(tx, tx.get(Thread, id), "cancelled")
        for turn in tx.all("SELECT * FROM turns WHERE tree_id = :id AND ended_at IS NULL", id=tree.id):
            _stop(tx, turn)
    return _view(tx, tree)


def _stop(tx: Tx, turn: Turn) -> None:
    turns.end(tx, turn, "cancelled")
    if turn.run_id and leases.is_live(run := tx.get(Run, turn.run_id)):
        why = f"{tx.caller.name} cancelled the tree that this run belonged to."
        leases.give_back(tx, run, tx.get(Task, run.task_id), "released", why)


class AddBudget(DecideOnTree):
    runs: int = Field(ge=1, le=100_000)


@operation(Who.PEOPLE)
def add_budget(tx: Tx, args: AddBudget) -> TreeView:
    """Let a tree spend more runs, even one that was cancelled. A trigger costs two, and a runner's claim one."""
    tree = _tree_as_seen(tx, args)
    inbox.withdraw_notice(tx, tree.notice_id)
    total = tree.spent + budget.left(tree) + args.runs
    tx.update(Tree, tree, budget=total, notice_id=None, refused_id=None, cancelled_at=None)
    ready_queue.set_aside(tx, tree.id, aside=False)
    events.log(tx, "tree.extended", tree.task_id, tree_id=tree.id, budget=total)
    return _view(tx, tree)


def subject_of_notice(tx: Tx, notice_id: str) -> dict[str, str]:
    """What a page can offer beside a notice: the tree and the agent that was stopped, or the thread."""
    if tx.find(InboxItem, notice_id) is None:
        return {}
    if tree := tx.first("SELECT id, refused_id FROM trees WHERE notice_id = :id", id=notice_id):
        return {"treeId": tree.id, "agentId": tree.refused_id}
    thread_id = tx.value("SELECT id FROM threads WHERE notice_id = :id", id=notice_id)
    return {"threadId": thread_id} if thread_id else {}
