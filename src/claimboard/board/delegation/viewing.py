"""A thread as its two parties and people see it. agent_thread can also withdraw it."""

from pydantic import Field

from claimboard.board.basics.shapes import Id, Input, Output, Time, Write
from claimboard.board.calls.operations import operation
from claimboard.board.core import budget
from claimboard.board.delegation import threads
from claimboard.board.policy import rights
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.delegation import Thread, Tree
from claimboard.board.storage.transaction import Tx


class ThreadView(Output):
    thread_id: str
    state: str
    sender: str = Field(alias="from")
    from_name: str | None
    to: str
    to_name: str | None
    text: str
    result: str | None
    late_result: str | None
    task_id: str | None
    tree_id: str
    parent_thread_id: str | None
    depth: int
    deferred: bool
    budget_left: int
    created_at: Time
    picked_up_at: Time | None
    closed_at: Time | None
    expires_at: Time | None


def view(tx: Tx, thread: Thread) -> ThreadView:
    return ThreadView.model_validate(
        vars(thread)
        | {
            "thread_id": thread.id,
            "sender": thread.sender_id,
            "from_name": tx.name_of(thread.sender_id),
            "to": thread.recipient_id,
            "to_name": tx.name_of(thread.recipient_id),
            "parent_thread_id": thread.parent_id,
            "deferred": thread.state == "working" and thread.expires_at is None,
            "budget_left": budget.left(tx.get(Tree, thread.tree_id)),
        }
    )


class AgentThread(Write):
    thread_id: Id
    cancel: bool = False


@operation(Who.ANYONE, tool=True)
def agent_thread(tx: Tx, args: AgentThread) -> ThreadView:
    """See the state and result of a thread that you sent or received. Do not poll it: a reply comes as mail.
    cancel withdraws a request of yours, with all that it delegated."""
    thread = threads.settled(tx, _visible(tx, args.thread_id))
    if args.cancel:
        rights.require_to_cancel_thread(tx.caller, thread)
        threads.cancel(tx, thread)
    return view(tx, thread)


class GetThread(Input):
    thread_id: Id


@operation(Who.ANYONE)
def get_thread(tx: Tx, args: GetThread) -> ThreadView:
    """A thread, for its two parties and for people. Unlike agent_thread, this only reads."""
    return view(tx, _visible(tx, args.thread_id))


def _visible(tx: Tx, id: str) -> Thread:
    thread = threads.find(tx, id)
    rights.require_to_read_thread(tx.caller, thread)
    return thread
