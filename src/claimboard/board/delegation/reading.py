"""agent_inbox: an agent with no runner, or a person, reads their own mail."""

from functools import partial
from typing import Annotated

from pydantic import BeforeValidator, Field, StringConstraints

from claimboard.board.basics.shapes import Output, Page, as_list, characters_in
from claimboard.board.calls.operations import operation
from claimboard.board.calls.waiting import Waits
from claimboard.board.core import inbox, presence, turns
from claimboard.board.delegation import mailboxes, placement, threads
from claimboard.board.delegation.mailboxes import ID_PREFIX, MessageView
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.delegation import Message, Thread
from claimboard.board.storage.transaction import Tx

MessageId = Annotated[str, StringConstraints(strip_whitespace=True, pattern=f"^{ID_PREFIX}[0-9]{{1,18}}$")]


class AgentInbox(Waits, Page):
    limit: int = Field(10, ge=1, le=200)
    ack: Annotated[list[MessageId], Field(max_length=500), BeforeValidator(as_list)] = []

    def if_idle(self, tx: Tx) -> "Mail | None":
        if self.ack or self.cursor or tx.caller.is_turn:
            return None
        has_work = tx.value(
            """SELECT 1 FROM messages WHERE recipient_id = :me
               UNION ALL SELECT 1 FROM threads WHERE workspace_id = :workspace AND expires_at <= :now LIMIT 1"""
        )
        return None if has_work else Mail(messages=[], pending=[])


class Mail(Output):
    messages: list[MessageView]
    pending: list[MessageView]
    more: bool = Field(False, description="More new messages wait")
    next_cursor: str | None = Field(None, description="For the rest of pending")


@operation(Who.ANYONE, tool=True)
def agent_inbox(tx: Tx, args: AgentInbox) -> Mail:
    """Read your mail: requests from others, and replies to yours. Each is new once, and then pending until you
    answer the request with agent_reply, or pass the reply's messageId in ack. waitSeconds (up to 45) waits for
    a new one."""
    if tx.caller.is_turn:
        own = tx.all("SELECT * FROM messages WHERE turn_id = :id ORDER BY id", id=turns.of_caller(tx).id)
        return Mail(messages=[], pending=mailboxes.views(tx, own))
    after = args.number(start=0)
    threads.expire_overdue(tx)
    if args.ack:
        _acknowledge(tx, [int(id.removeprefix(ID_PREFIX)) for id in args.ack])
    waiting = mailboxes.oldest(tx, ("new",), args.limit + 1)
    if not waiting:
        args.wait(tx)
    unfinished = mailboxes.oldest(tx, ("pending", "retry"), args.limit + 1, after)
    cut = partial(
        args.cut,
        position=lambda message: message.id,
        size=lambda message: characters_in(tx.get(Thread, message.thread_id)),
    )
    page, cursor = cut(unfinished)
    pending = mailboxes.views(tx, page)
    first, more = cut(waiting)
    new = mailboxes.with_the_rest_gathered(tx, first, ("new",))
    handed = hand_out(tx, new, tx.caller.credential_id)
    if handed and not tx.caller.is_person:
        placement.enter(tx, handed[-1])
    return Mail(
        messages=mailboxes.views(tx, handed),
        pending=pending,
        more=bool(more) and presence.count_new_mail(tx) > 0,
        next_cursor=cursor,
    )


def hand_out(tx: Tx, messages: list[Message], holder: str, turn_id: str | None = None) -> list[Message]:
    """Starts the timer of the thread that each is for, and leaves out a request that has just expired."""
    handed = []
    for message in messages:
        if message.for_thread_id:
            own = tx.get(Thread, message.for_thread_id)
            if threads.expire_if_due(tx, own) and message.kind == "request":
                continue
            if own.closed_at is None:
                threads.take(tx, own, holder)
        tx.update(Message, message, state="pending", turn_id=turn_id)
        handed.append(message)
    return handed


def _acknowledge(tx: Tx, ids: list[int]) -> None:
    """Repeating it does no harm. A request stays until it is answered, and a runner's reply is the runner's."""
    finished = tx.column(
        """DELETE FROM messages WHERE id IN :ids AND recipient_id = :me AND kind = 'reply'
           AND state IN ('pending', 'retry') AND turn_id IS NULL RETURNING thread_id""",
        ids=ids,
    )
    if tx.caller.is_person:
        for thread_id in finished:
            inbox.withdraw_notice(tx, tx.get(Thread, thread_id).notice_id)
