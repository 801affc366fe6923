"""Ends the wait of a tool call that its client has cancelled, so that nothing is handed to it.

Before MCP 2026-07-28 a client cancels in a request of its own, which may reach another process, and leaves the
call's connection open. The SDK keeps no state here, so it drops that notification; a wake-up carries it instead.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from mcp import types
from pydantic import ValidationError
from starlette.types import Message, Receive

from claimboard.board.calls import waiting
from claimboard.board.service import Board
from claimboard.board.storage.ids import digest
from claimboard.board.storage.transaction import Caller, Tx

LONGEST_NOTIFICATION = 10_000


def _topic(caller: Caller, request_id: object) -> str:
    """Conversations that share a token may use the same id. One that is ended by mistake only calls again."""
    return digest(f"cancel {caller.credential_id} {request_id!r}")


@contextmanager
def cancellable(board: Board, caller: Caller, request_id: object) -> Iterator[None]:
    has_hung_up = waiting.hung_up.get()
    with board.wakeups.listen(_topic(caller, request_id)) as woken:

        async def has_gone() -> bool:
            is_cancelled = woken.is_set() and not board.wakeups.closed  # Closing wakes every topic.
            return is_cancelled or bool(has_hung_up and await has_hung_up())

        waiting.hung_up.set(has_gone)
        yield


def heeding(board: Board, caller: Caller, receive: Receive) -> Receive:
    """Acts on a cancellation as its body is read, so that it holds by the time that the client is answered."""
    body = b""

    async def reading() -> Message:
        nonlocal body
        message = await receive()
        body += message.get("body", b"")[: LONGEST_NOTIFICATION - len(body)]
        if message["type"] == "http.request" and not message.get("more_body") and b"cancelled" in body:
            await _cancel(board, caller, body)
        return message

    return reading


async def _cancel(board: Board, caller: Caller, body: bytes) -> None:
    try:
        request_id = types.CancelledNotification.model_validate_json(body).params.request_id
    except ValidationError:
        return

    def wake(tx: Tx) -> None:
        tx.wake(_topic(caller, request_id))
        tx.wake(caller.id)  # What agent_inbox waits on.

    await board.read(caller, wake)
