"""A thread is one request and its one reply: queued, then working, then closed with an outcome.

A recipient that needs others' results first *gathers* them: its own thread is paused until they have all come.

As with a lease, a deadline in the database decides, and whoever notices first calls `expire_if_due`.
"""

import re
from typing import Any, Literal

from claimboard.board.basics.refusals import not_found
from claimboard.board.core import comments, events, incidents, outbox, presence, turns, uptime
from claimboard.board.delegation import mailboxes, notices
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.delegation import Thread, Turn
from claimboard.board.storage.tables.members import Member
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

Outcome = Literal["answered", "failed", "empty", "crashed", "timed_out", "undelivered", "cancelled"]
MOST_EXPIRED_AT_ONCE = 100
# Anything but space, controls, invisible marks, and what stands in for bytes that were not text.
READABLE = re.compile(r"[^\s\x00-\x1f\x7f-\x9f\u200b-\u200f\ufeff\ufffd]")


def send(tx: Tx, pickup_seconds: float, **fields: Any) -> Thread:
    expires_at = tx.now + pickup_seconds if pickup_seconds else None
    thread: Thread = tx.insert(
        Thread, id=new_id("thr"), sender_id=tx.caller.id, expires_at=expires_at, **fields
    )
    mailboxes.deliver(tx, thread.recipient_id, thread, "request", thread.id, "new")
    _log(tx, "thread.opened", thread, recipient=thread.recipient_id, depth=thread.depth)
    outbox.tell(tx, "thread", thread.id, "request")
    return thread


def find(tx: Tx, id: str) -> Thread:
    thread = tx.find(Thread, id)
    if thread is None:
        raise not_found("thread", id, "Pass a threadId from agent_trigger or agent_inbox.")
    return thread


def settled(tx: Tx, thread: Thread) -> Thread:
    """The thread once it has been closed if overdue, which stands even if the call is refused."""
    if expire_if_due(tx, thread):
        tx.keep_work_so_far()
    return thread


def take(tx: Tx, thread: Thread, holder: str) -> None:
    """Picks a thread up, or restarts the timer of its turn. A deferred thread stays paused."""
    timer = {"holder": holder, "expires_at": tx.now + tx.settings.turn_seconds}
    if thread.state == "queued":
        _change(tx, thread, "pickup", state="working", picked_up_at=tx.now, term=thread.term + 1, **timer)
        _log(tx, "thread.started", thread)
    elif thread.expires_at:
        _change(tx, thread, "working", **timer)


def put_back(tx: Tx, thread: Thread) -> None:
    """Its turn was given back, so it waits to be picked up again, and no longer for a sign of life."""
    wait = tx.settings.pickup_seconds
    _change(tx, thread, "given back", state="queued", holder=None, expires_at=tx.now + wait if wait else None)


def renew_all(tx: Tx, holder: str, unless_within: float = 0) -> int:
    """Restarts the timer of each thread that the holder has, unless that was done within so many seconds.

    Their workflows are not told: a timeout that comes early asks the database, and is armed again.
    """
    return tx.run(
        """UPDATE threads SET expires_at = :until
           WHERE holder = :holder AND expires_at > :now AND expires_at < :stale""",
        holder=holder,
        until=tx.now + tx.settings.turn_seconds,
        stale=tx.now + tx.settings.turn_seconds - unless_within,
    )


def expire_if_due(tx: Tx, thread: Thread) -> bool:
    if thread.expires_at is None or thread.expires_at > tx.now:
        return False
    if thread.state == "working" and not uptime.has_run_out(tx, thread.expires_at):
        return False
    close(tx, thread, "undelivered" if thread.state == "queued" else "timed_out", timed=True)
    return True


def expire_overdue(tx: Tx) -> None:
    """So that mail is right even while no timer runs."""
    for id in tx.column(
        f"""SELECT id FROM threads WHERE workspace_id = :workspace AND expires_at <= :now
            ORDER BY expires_at LIMIT {MOST_EXPIRED_AT_ONCE}"""
    ):
        settled(tx, tx.get(Thread, id))


def answer(tx: Tx, thread: Thread, result: str, *, failed: bool = False) -> None:
    close(tx, thread, "failed" if failed else "answered" if READABLE.search(result) else "empty", result)


def keep_late_result(tx: Tx, thread: Thread, result: str) -> bool:
    """The first result that comes after a timeout is kept, though the sender has been told otherwise."""
    if thread.state == "timed_out" and thread.late_result is None and result.strip():
        tx.update(Thread, thread, late_result=result)
        _log(tx, "thread.late_result", thread)
        tx.keep_work_so_far()
    return thread.late_result == result


def close(
    tx: Tx, thread: Thread, outcome: Outcome, result: str | None = None, *, timed: bool = False
) -> None:
    """Closes the thread and delivers its reply. Every outcome comes through here, once."""
    assert thread.closed_at is None, "a thread closes once"
    was_picked_up = thread.picked_up_at is not None
    step = "reply" if outcome in ("answered", "failed", "empty") else outcome
    _change(tx, thread, step, state=outcome, result=result, closed_at=tx.now, expires_at=None, holder=None)
    _log(tx, "thread.closed", thread, outcome=outcome, timed=timed)
    if outcome not in ("answered", "cancelled"):
        text = f"A request to {tx.name_of(thread.recipient_id)} ended as {outcome.replace('_', ' ')}."
        incidents.note(tx, "failed", thread.id, text, f"/threads/{thread.id}")
    if was_picked_up:
        _stop_work_on(tx, thread)
        _release_gathered(tx, thread)
    tx.run("DELETE FROM messages WHERE thread_id = :id AND kind = 'request'", id=thread.id)
    _tell_the_sender(tx, thread)


def cancel(tx: Tx, thread: Thread) -> None:
    """Withdraws a thread, and whatever is still open of all that it delegated."""
    family = tx.column(
        """WITH RECURSIVE family (id, depth) AS (
               SELECT id, depth FROM threads WHERE id = :id
               UNION ALL SELECT t.id, t.depth FROM family f JOIN threads t ON t.parent_id = f.id)
           SELECT id FROM family ORDER BY depth, id""",
        id=thread.id,
    )
    for id in family:
        member = thread if id == thread.id else tx.get(Thread, id)
        if member.closed_at is None:
            close(tx, member, "cancelled")


def is_gathering(tx: Tx, thread: Thread) -> bool:
    """Whether results that it waits for have yet to be handed to its recipient."""
    held = "SELECT 1 FROM messages WHERE for_thread_id = :id AND state = 'held' LIMIT 1"
    return _awaits_others(tx, thread) or bool(tx.value(held, id=thread.id))


def gather(tx: Tx, thread: Thread) -> None:
    """Pauses a thread while those that it waits for are open, and then hands over all their results.

    While a runner's turn has the thread, more may yet be triggered, so the end of that turn calls this again.
    """
    if tx.value(
        "SELECT 1 FROM messages WHERE for_thread_id = :id AND (turn_id IS NOT NULL OR state = 'retry') LIMIT 1",
        id=thread.id,
    ):
        return
    if _awaits_others(tx, thread):
        tx.run(
            "UPDATE messages SET state = 'held' WHERE for_thread_id = :id AND kind = 'reply' AND state = 'new'",
            id=thread.id,
        )
        if thread.expires_at:
            _change(tx, thread, "deferral", expires_at=None)
        return
    _release_gathered(tx, thread)
    if thread.expires_at is None:
        _change(tx, thread, "gathered", expires_at=tx.now + tx.settings.turn_seconds, term=thread.term + 1)


def _awaits_others(tx: Tx, thread: Thread) -> bool:
    statement = "SELECT 1 FROM threads WHERE parent_id = :id AND closed_at IS NULL AND gathered LIMIT 1"
    return bool(tx.value(statement, id=thread.id))


def _release_gathered(tx: Tx, thread: Thread) -> None:
    if tx.run("UPDATE messages SET state = 'new' WHERE for_thread_id = :id AND state = 'held'", id=thread.id):
        presence.wake(tx, thread.recipient_id)


def _stop_work_on(tx: Tx, thread: Thread) -> None:
    """A turn that answered by itself may run to its end. One that timed out may not have seen its replies."""
    statement = "SELECT turn_id FROM messages WHERE for_thread_id = :id AND turn_id IS NOT NULL LIMIT 1"
    if turn_id := tx.value(statement, id=thread.id):
        turn = tx.get(Turn, turn_id)
        if thread.state in ("cancelled", "timed_out"):
            turns.end(tx, turn, thread.state, again=thread.state == "timed_out")
        elif turn.credential_id != tx.caller.credential_id:
            turns.end(tx, turn, "closed")


def _tell_the_sender(tx: Tx, thread: Thread) -> None:
    sender = tx.get(Member, thread.sender_id)
    if sender.removed_at is not None:
        return
    parent = tx.get(Thread, thread.parent_id) if thread.gathered else None
    waits = parent is not None and parent.closed_at is None
    mailboxes.deliver(
        tx, sender.id, thread, "reply", parent.id if parent else None, "held" if waits else "new"
    )
    if parent and waits:
        gather(tx, parent)
    if sender.kind == "person":
        _tell_a_person(tx, thread, sender)


def _tell_a_person(tx: Tx, thread: Thread, sender: Member) -> None:
    """As a notice, which does not count against the attention limit."""
    result = thread.result or ""
    if thread.mentioned and thread.state in ("answered", "failed") and result.strip():
        comments.add(tx, tx.get(Task, thread.task_id), result)
    recipient = tx.name_of(thread.recipient_id)
    if thread.state == "answered":
        notices.post(tx, thread, f"{recipient} answered {sender.name}.", result)
    elif thread.state != "cancelled" or tx.actor_id != sender.id:
        why = mailboxes.MEANING[thread.state].strip()
        notices.post(tx, thread, f"{sender.name} has no answer from {recipient}. {why}", result)


def _change(tx: Tx, thread: Thread, step: str, **changes: Any) -> None:
    tx.update(Thread, thread, revision=thread.revision + 1, **changes)
    outbox.tell(tx, "thread", thread.id, step)


def _log(tx: Tx, type: str, thread: Thread, **data: Any) -> None:
    """Every agent can read the log, so it holds none of a thread's text."""
    events.log(tx, type, thread.task_id, thread_id=thread.id, tree_id=thread.tree_id, **data)
