"""The activities through which a workflow asks the database whether something is due."""

from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from temporalio import activity
from temporalio.exceptions import ApplicationError

from claimboard.board.service import Board
from claimboard.board.storage.transaction import Tx
from claimboard.board.timers.timelines import TIMELINES
from claimboard.workflows.messages import State, Subject

Activity = Callable[..., Any]
Declared = Callable[[Any], Awaitable[State]]
ActivityT = TypeVar("ActivityT", bound=Activity)
StateT = TypeVar("StateT", bound=State)


def implements(declared: Declared) -> Callable[[ActivityT], ActivityT]:
    """Makes a function the activity that a workflow has declared."""
    return activity.defn(name=declared.__name__)


def state_of(tx: Tx, message: type[StateT], id: str) -> StateT | None:
    fields = TIMELINES[message.KIND].state(tx, id)
    return message(**fields) if fields else None


async def apply(
    board: Board, message: type[StateT], subject: Subject, rule: Callable[[Tx, str], None]
) -> StateT:
    """Runs a rule for a workflow, which learns the outcome from the result and so needs no signal."""

    def run(tx: Tx) -> StateT | None:
        if TIMELINES[message.KIND].facts(tx, subject.id) is None:
            return None
        tx.answering = subject.id
        rule(tx, subject.id)
        return state_of(tx, message, subject.id)

    if state := await board.write(subject.workspace_id, run):
        return state
    raise ApplicationError(f"{subject.id} is not in the database", type="UnknownSubject", non_retryable=True)


def settling(board: Board, message: type[State], declared: Declared) -> Activity:
    @implements(declared)
    async def settle(subject: Subject) -> State:
        return await apply(board, message, subject, TIMELINES[message.KIND].settle)

    return settle
