"""The activities through which a workflow asks the database whether something is due."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from temporalio import activity
from temporalio.exceptions import ApplicationError

from claimboard.board.service import Board
from claimboard.board.storage.transaction import Tx
from claimboard.board.timers import claim_timers
from claimboard.workflows.claim import ClaimWorkflow
from claimboard.workflows.messages import ClaimState, State, Subject

Activity = Callable[..., Any]


@dataclass(frozen=True)
class Timeline:
    """Ties one kind of workflow to its rows, for the worker, the relay and the sweeper."""

    workflow: type
    message: type[State]
    read: Callable[[Tx, str], dict[str, Any] | None]
    settle: Callable[[Tx, str], None]
    # Queries for the `id` and `workspace_id` of subjects that need a workflow, and of those due by `:before`.
    open_subjects: str
    overdue_subjects: str

    def state(self, tx: Tx, id: str) -> State | None:
        row = self.read(tx, id)
        return self.message(**row) if row else None

    async def apply(self, board: Board, subject: Subject, rule: Callable[[Tx, str], None]) -> State:
        """Runs a rule for a workflow, which learns the outcome from the result and so needs no signal."""

        def run(tx: Tx) -> State | None:
            if self.read(tx, subject.id) is None:
                return None
            tx.answering = subject.id
            rule(tx, subject.id)
            return self.state(tx, subject.id)

        if state := await board.write(subject.workspace_id, run):
            return state
        raise ApplicationError(
            f"{subject.id} is not in the database", type="UnknownSubject", non_retryable=True
        )

    def settling(self, board: Board) -> Activity:
        @activity.defn(name=f"settle_{self.message.KIND}")
        async def settle(subject: Subject) -> State:
            return await self.apply(board, subject, self.settle)

        return settle


CLAIMS = Timeline(
    workflow=ClaimWorkflow,
    message=ClaimState,
    read=claim_timers.state,
    settle=claim_timers.settle,
    open_subjects=claim_timers.OPEN_CLAIMS,
    overdue_subjects=claim_timers.OVERDUE_CLAIMS,
)


@activity.defn
async def await_heartbeats(deadline: datetime | None) -> None:
    """Stays open, with no worker behind it, until the relay's heartbeats stop for long enough."""
    if deadline and activity.info().started_time < deadline:
        activity.raise_complete_async()
