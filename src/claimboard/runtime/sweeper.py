"""The safety net outside Temporal: settles what is long overdue, and restarts workflows that are missing.

With it, Temporal's data can be lost and nothing else is. Its rescues are counted, and should be zero.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import Any

import structlog
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from claimboard.activities.registry import MESSAGES
from claimboard.activities.timekeeping import state_of
from claimboard.board.core import outbox
from claimboard.board.service import Board
from claimboard.board.storage import counters
from claimboard.board.storage.transaction import Tx
from claimboard.board.timers.backstops import BACKSTOPS, Backstop
from claimboard.board.timers.timelines import SWEPT, TIMELINES
from claimboard.board.timers.timer import Timeline
from claimboard.runtime.outages import is_outage

SHORTEST_GRACE_SECONDS = 3
WORKFLOWS_PER_SWEEP = 100

log = structlog.get_logger()


async def settle_overdue(board: Board) -> None:
    """Leaves each deadline to its workflow for one sweep's length first."""
    grace = max(board.settings.sweep_seconds, SHORTEST_GRACE_SECONDS)
    duties = [(timeline.overdue_subjects, partial(_rescue, timeline)) for timeline in SWEPT]
    duties += [
        (backstop.overdue_subjects, partial(_step_in, backstop)) for backstop in BACKSTOPS if backstop.settle
    ]
    for overdue_subjects, settle in duties:
        for subject in await board.read(None, partial(_overdue, overdue_subjects, grace)):
            with _holding_up_no_other(subject.id):
                await board.write(subject.workspace_id, partial(settle, subject.id))


@contextmanager
def _holding_up_no_other(id: str) -> Iterator[None]:
    """A row that fails is left for the next sweep. An outage ends this one."""
    try:
        yield
    except Exception as error:
        if is_outage(error):
            raise
        log.exception("the sweeper passed over a row", subject=id)


def _overdue(subjects: str, grace: float, tx: Tx) -> list[Any]:
    return tx.all(subjects, before=tx.now - grace)


def _rescue(timeline: Timeline, id: str, tx: Tx) -> None:
    before = timeline.state(tx, id)
    timeline.settle(tx, id)
    if timeline.state(tx, id) != before:
        counters.add(tx, counters.SWEEPER_RESCUES)
        log.warning("the sweeper settled what its workflow had not", subject=id)


def _step_in(backstop: Backstop, id: str, tx: Tx) -> None:
    if backstop.settle and backstop.is_overdue(tx, id):
        backstop.settle(tx, id)
        counters.add(tx, counters.SWEEPER_RESCUES, int(backstop.is_a_workflows_job))
        log.warning("the sweeper found work that was left lying", kind=backstop.kind, subject=id)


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
                    WHERE s.id > :after
                      AND NOT EXISTS (SELECT 1 FROM outbox WHERE subject_id = s.id AND kind = :kind)
                    ORDER BY s.id LIMIT {WORKFLOWS_PER_SWEEP}""",
                after=self._reached[kind],
                kind=kind,
            ),
        )
        restarted = False
        for subject in subjects:
            self._reached[kind] = subject.id  # First, so that one that always times out is passed next time.
            with _holding_up_no_other(subject.id):
                if not await self._is_running(f"{kind}-{subject.id}"):
                    await self._board.write(subject.workspace_id, partial(_restart, kind, subject.id))
                    restarted = True
        if len(subjects) < WORKFLOWS_PER_SWEEP:
            self._reached[kind] = ""
        return restarted and bool(self._reached[kind])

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
    state = state_of(tx, MESSAGES[kind], id)
    # It may have moved on since.
    if state and state.is_open and not outbox.entries_for(tx, outbox.Addressee(kind, id)):
        outbox.tell(tx, kind, id, "restart")
        counters.add(tx, counters.SWEEPER_RESCUES)
        log.warning("the sweeper restarted a missing workflow", subject=id)
