"""The safety net outside Temporal: settles what is long overdue, and restarts workflows that are missing.

With it, Temporal's data can be lost and nothing else is. Its rescues are counted, and should be zero.
"""

from datetime import timedelta
from functools import partial
from typing import Any

import structlog
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from claimboard.activities.registry import TIMELINES
from claimboard.activities.timekeeping import Timeline
from claimboard.board.core import outbox
from claimboard.board.service import Board
from claimboard.board.storage import counters
from claimboard.board.storage.transaction import Tx

SHORTEST_GRACE_SECONDS = 3
WORKFLOWS_PER_SWEEP = 100

log = structlog.get_logger()


async def settle_overdue(board: Board) -> None:
    """Leaves each deadline to its workflow for one sweep's length first."""
    grace = max(board.settings.sweep_seconds, SHORTEST_GRACE_SECONDS)
    for timeline in TIMELINES.values():
        for subject in await board.read(None, partial(_overdue, timeline, grace)):
            await board.write(subject.workspace_id, partial(_rescue, timeline, subject.id))


def _overdue(timeline: Timeline, grace: float, tx: Tx) -> list[Any]:
    return tx.all(timeline.overdue_subjects, before=tx.now - grace)


def _rescue(timeline: Timeline, id: str, tx: Tx) -> None:
    before = timeline.read(tx, id)
    timeline.settle(tx, id)
    if timeline.read(tx, id) != before:
        counters.add(tx, counters.SWEEPER_RESCUES)
        log.warning("the sweeper settled what its workflow had not", subject=id)


class WorkflowCensus:
    """Looks for each open subject's workflow, a hundred a sweep, and for all of them once one is missing."""

    def __init__(self, board: Board, temporal: Client) -> None:
        self._board = board
        self._temporal = temporal
        self._reached = dict.fromkeys(TIMELINES, "")

    async def restart_missing(self) -> None:
        for kind in TIMELINES:
            while await self._check_next(kind):
                pass

    async def _check_next(self, kind: str) -> bool:
        subjects = await self._board.read(
            None,
            lambda tx: tx.all(
                f"""SELECT * FROM ({TIMELINES[kind].open_subjects}) AS s
                    WHERE s.id > :after AND NOT EXISTS (SELECT 1 FROM outbox WHERE subject_id = s.id)
                    ORDER BY s.id LIMIT {WORKFLOWS_PER_SWEEP}""",
                after=self._reached[kind],
            ),
        )
        missing = [subject for subject in subjects if not await self._is_running(f"{kind}-{subject.id}")]
        for subject in missing:
            await self._board.write(subject.workspace_id, partial(_restart, kind, subject.id))
        self._reached[kind] = subjects[-1].id if len(subjects) == WORKFLOWS_PER_SWEEP else ""
        return bool(missing and self._reached[kind])

    async def _is_running(self, workflow_id: str) -> bool:
        try:
            found = await self._temporal.get_workflow_handle(workflow_id).describe(
                rpc_timeout=timedelta(seconds=5)
            )
        except RPCError as error:
            if error.status == RPCStatusCode.NOT_FOUND:
                return False
            raise
        return found.status == WorkflowExecutionStatus.RUNNING


def _restart(kind: str, id: str, tx: Tx) -> None:
    state = TIMELINES[kind].state(tx, id)
    if state and state.is_open and not outbox.entries_of(tx, [id]):  # It may have moved on since.
        outbox.tell(tx, kind, id, "restart")
        counters.add(tx, counters.SWEEPER_RESCUES)
        log.warning("the sweeper restarted a missing workflow", subject=id)
