"""agent_reply: the recipient answers a thread, or says that it is still working."""

from claimboard.board.basics.refusals import Refusal, invalid
from claimboard.board.basics.shapes import Id, Output, Text, Time, Write
from claimboard.board.calls.operations import operation
from claimboard.board.delegation import placement, threads
from claimboard.board.policy import rights
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.delegation import Thread
from claimboard.board.storage.transaction import Tx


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
    rights.require_to_reply(tx, thread)
    _require_open(tx, thread, args.result or "")
    if not args.working:
        threads.answer(tx, thread, args.result or "", failed=args.failed)
    elif thread.holder == tx.caller.id:
        threads.take(tx, thread, tx.caller.id)
    else:
        tx.run("UPDATE messages SET state = 'pending' WHERE thread_id = :id", id=thread.id)
        threads.take(tx, thread, tx.caller.credential_id)
    if threads.renew_all(tx, tx.caller.credential_id) or args.working:
        placement.stay(tx)
    return Replied(state=thread.state, expires_at=thread.expires_at)


def _require_open(tx: Tx, thread: Thread, result: str) -> None:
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
