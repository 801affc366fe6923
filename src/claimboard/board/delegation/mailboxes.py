"""Unfinished messages: putting them in, finding them, and showing them.

A message is `new` until it is handed out, and then `pending` until it is finished with and deleted. A result that
is being gathered is `held` before that, and what a runner's turn gave back is `retry`.
"""

from pydantic import Field

from claimboard.board.basics.shapes import Output, Time
from claimboard.board.core import presence
from claimboard.board.storage.tables.delegation import Message, Thread
from claimboard.board.storage.transaction import Tx

ID_PREFIX = "msg_"
MEANING = {
    "answered": "",
    "failed": "The recipient says that it could not do this. ",
    "empty": "The recipient's result was blank or unreadable. ",
    "crashed": "The recipient's process ended in error. ",
    "timed_out": "The recipient ran out of time, and may have done part of it. ",
    "undelivered": "Nobody picked it up in time, or the recipient was removed. ",
    "cancelled": "The request was withdrawn. ",
}


class MessageView(Output):
    message_id: str
    thread_id: str
    kind: str
    sender: str = Field(alias="from")
    from_name: str | None
    text: str
    task_id: str | None
    sent_at: Time
    outcome: str | None = None
    request: str | None = Field(None, description="On a reply, the text that it answers")
    hint: str


def views(tx: Tx, messages: list[Message]) -> list[MessageView]:
    return [_view(tx, message, tx.get(Thread, message.thread_id)) for message in messages]


def _view(tx: Tx, message: Message, thread: Thread) -> MessageView:
    is_reply = message.kind == "reply"
    sender_id = thread.recipient_id if is_reply else thread.sender_id
    return MessageView.model_validate(
        {
            "message_id": f"{ID_PREFIX}{message.id}",
            "thread_id": thread.id,
            "kind": message.kind,
            "sender": sender_id,
            "from_name": tx.name_of(sender_id),
            "text": (thread.result or "") if is_reply else thread.text,
            "task_id": thread.task_id,
            "sent_at": thread.closed_at if is_reply else thread.created_at,
            "outcome": thread.state if is_reply else None,
            "request": thread.text if is_reply else None,
            "hint": (MEANING[thread.state] if is_reply else "") + _what_to_do(tx, message, thread),
        }
    )


def _what_to_do(tx: Tx, message: Message, thread: Thread) -> str:
    if message.turn_id or message.state == "retry":
        return "A runner has this, and replies or acknowledges by itself."
    if message.kind == "request" and thread.expires_at is None:
        return "Your reply is deferred until the results that you asked for arrive."
    if message.kind == "request":
        every = f"{tx.settings.turn_seconds / 4:g} s"
        return f"Answer with agent_reply and this threadId. Until then send it working: true every {every}."
    then = f" Then answer thread {message.for_thread_id} if it is open." if message.for_thread_id else ""
    return f"Once you have used this, pass its messageId to agent_inbox in ack.{then}"


def deliver(
    tx: Tx, recipient_id: str, thread: Thread, kind: str, for_thread_id: str | None, state: str
) -> None:
    tx.insert(
        Message,
        recipient_id=recipient_id,
        thread_id=thread.id,
        kind=kind,
        for_thread_id=for_thread_id,
        state=state,
    )
    if state == "new":
        presence.wake(tx, recipient_id)


def oldest(tx: Tx, states: tuple[str, ...], limit: int, after: int = 0, where: str = "TRUE") -> list[Message]:
    """The caller's messages in these states, in order of arrival.

    The state is asked for as a range, so that only the mailboxes' index gives the order. PostgreSQL would
    otherwise walk the primary key, through everybody's mail, whenever one member has most of it.
    """
    each = (
        f"""SELECT * FROM (
            SELECT * FROM messages WHERE recipient_id = :me AND (state, id) > ('{state}', :after) AND state <= '{state}'
              AND {where} ORDER BY state, id LIMIT :limit) AS {state}_messages"""
        for state in states
    )
    return tx.all(f"{' UNION ALL '.join(each)} ORDER BY id LIMIT :limit", limit=limit, after=after)


def with_the_rest_gathered(tx: Tx, messages: list[Message], states: tuple[str, ...]) -> list[Message]:
    """Results that were gathered are handed out together, whatever the limit."""
    gathering = [one.for_thread_id for one in messages if one.kind == "reply" and one.for_thread_id]
    if not gathering:
        return messages
    rest: list[Message] = tx.all(
        "SELECT * FROM messages WHERE for_thread_id IN :ids AND kind = 'reply' ORDER BY id", ids=gathering
    )
    return messages + [one for one in rest if one.state in states and one.id > messages[-1].id]
