"""Answering a thread, looking at one, and withdrawing one."""

from pydantic import Field

from board.delegation import places, threads, trees, turns
from board.operations import Who, operation
from board.refusals import Refusal, forbidden, invalid
from board.shapes import Id, Input, Output, Text, Time, Write
from board.tables.delegation import Thread, Tree
from board.transaction import Tx


class AgentReply(Write):
    thread_id: Id
    result: Text | None = None
    failed: bool = False
    working: bool = False


class Replied(Output):
    state: str
    expires_at: Time | None


@operation(Who.AGENTS, tool=True)
def agent_reply(tx: Tx, args: AgentReply) -> Replied:
    """Answer a request from your mailbox, once: this closes its thread. If you could not do it, pass failed and
    say why in result. If it takes long, send working: true alone every few minutes, or it times out."""
    if args.working and (args.result or args.failed):
        raise invalid("working", "renews the turn without replying", "Pass either working or a result.")
    if not args.working and args.result is None and not args.failed:
        raise invalid("result", "is needed", "Pass result, or failed, or working: true.")
    thread = threads.settled(tx, threads.find(tx, args.thread_id))
    _require_right_to_reply(tx, thread, args.result or "")
    if not args.working:
        threads.answer(tx, thread, args.result or "", failed=args.failed)
    elif thread.holder == tx.caller.id:
        threads.take(tx, thread, tx.caller.id)
    else:
        tx.run("UPDATE messages SET state = 'pending' WHERE thread_id = :id", id=thread.id)
        threads.take(tx, thread, tx.caller.credential_id)
    if threads.renew_all(tx, tx.caller.credential_id) or args.working:
        places.stay(tx)
    return Replied(state=thread.state, expires_at=thread.expires_at)


def _require_right_to_reply(tx: Tx, thread: Thread, result: str) -> None:
    if thread.recipient_id != tx.caller.id:
        raise Refusal(
            "not_recipient",
            "Only the agent that a request was sent to may reply to it.",
            "A reply needs no answer: pass its messageId to agent_inbox in ack. To ask for more, use agent_trigger.",
        )
    if turns.is_turn(tx.caller) and turns.of_caller(tx).thread_id != thread.id:
        raise forbidden("This thread is not the one that your turn answers.", "It has a turn of its own.")
    if thread.closed_at is not None:
        saved = threads.keep_late_result(tx, thread, result)
        raise Refusal(
            "thread_closed",
            f"This thread has already closed as {thread.state}."
            + (" Your result is saved on it." if saved else ""),
            "Stop working on it. To tell the sender more, use agent_trigger.",
            state=thread.state,
            result_saved=saved,
        )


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
            "budget_left": trees.left(tx.get(Tree, thread.tree_id)),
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
        if not tx.caller.is_person and tx.caller.id != thread.sender_id:
            raise forbidden(
                "Only its sender or a person may cancel a thread.", "Use agent_reply, with failed."
            )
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
    if not tx.caller.is_person and tx.caller.id not in (thread.sender_id, thread.recipient_id):
        raise forbidden("A thread is for its sender, its recipient and people.", "Ask one of them.")
    return thread
