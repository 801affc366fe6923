"""Carries the outbox to Temporal. Any number of relays may run; a send may be repeated, but is never lost."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

import structlog
from temporalio.client import AsyncActivityHandle, Client
from temporalio.common import WorkflowIDConflictPolicy, WorkflowIDReusePolicy
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from claimboard.activities.registry import MESSAGES
from claimboard.activities.timekeeping import state_of
from claimboard.board.core import outbox
from claimboard.board.service import Board
from claimboard.board.storage.tables.records import OutboxEntry
from claimboard.board.storage.transaction import Tx
from claimboard.runtime.outages import is_outage
from claimboard.runtime.temporal.connection import register_search_attributes
from claimboard.workflows import search_attributes
from claimboard.workflows.messages import TASK_QUEUE, State

PAUSE_SECONDS = 0.1
ENTRIES_PER_PASS = 200
SENDS_AT_ONCE = 8
SEND_TIMEOUT = timedelta(seconds=5)
MOST_STEPS_TOLD = 20
# A late heartbeat would stretch the timeout past the deadline. Without it the timeout comes early and re-arms.
HEARTBEAT_FRESH_SECONDS = 2

log = structlog.get_logger()


@dataclass
class Send:
    """All that waits for one workflow, merged."""

    entries: list[OutboxEntry]
    state: State | None
    heartbeat: bool


async def relay_once(board: Board, temporal: Client) -> float:
    """Sends what is due, and returns how long to wait before the next pass."""
    waiting = await _take(board)
    if not waiting:
        return PAUSE_SECONDS
    sent: list[OutboxEntry] = []
    failed: dict[outbox.Addressee, Exception] = {}
    # A versioned worker must get work only while it is current.
    eager = board.settings.worker_build_id is None

    async def send_in_turn() -> None:
        while waiting:
            addressee = waiting.pop(0)
            try:
                # A transaction for each, since on PostgreSQL one failed statement spoils all that follow it.
                if send := await board.read(None, partial(_read, addressee)):
                    await _deliver(temporal, send, eager=eager)
                    sent.extend(send.entries)
            except Exception as error:
                log.warning(
                    "a send failed", kind=addressee.kind, subject=addressee.subject_id, reason=repr(error)
                )
                failed[addressee] = error
                if is_outage(error):
                    return  # If every sender meets it, the rest need not time out one by one.

    await asyncio.gather(*(send_in_turn() for _ in range(SENDS_AT_ONCE)))
    await board.write(None, lambda tx: outbox.finish(tx, sent, list(failed), untried=waiting))
    if any(_is_invalid(error) for error in failed.values()):  # As when Temporal has lost its data.
        await register_search_attributes(temporal)
    return 0 if len(sent) >= ENTRIES_PER_PASS else PAUSE_SECONDS


async def _take(board: Board) -> list[outbox.Addressee]:
    """A SQLite file has one server, and so one relay, which need not take the agents' write lock to reserve."""
    due = await board.read(None, partial(outbox.due, limit=ENTRIES_PER_PASS))
    if due and not board.database.file:
        return await board.write(None, partial(outbox.take, limit=ENTRIES_PER_PASS))
    return due


def _is_invalid(error: Exception) -> bool:
    return isinstance(error, RPCError) and error.status == RPCStatusCode.INVALID_ARGUMENT


def _read(addressee: outbox.Addressee, tx: Tx) -> Send | None:
    entries = outbox.entries_for(tx, addressee)
    return _merge(tx, entries) if entries else None  # Another relay may have sent them.


def _merge(tx: Tx, entries: list[OutboxEntry]) -> Send:
    """Reads the state in the same snapshot as the entries, so that no later entry repeats it."""
    message = MESSAGES[entries[0].kind]
    state = state_of(tx, message, entries[0].subject_id)
    if state:
        state.steps = [entry.step for entry in entries[-MOST_STEPS_TOLD:]]
    alive = any(
        entry.step in message.HEARTBEAT_STEPS and tx.now - entry.created_at < HEARTBEAT_FRESH_SECONDS
        for entry in entries
    )
    return Send(entries, state, alive)


async def _deliver(temporal: Client, send: Send, *, eager: bool) -> None:
    state = send.state
    if state is None:
        await _end_orphan(temporal, send.entries[0])
        return
    start = partial(
        temporal.start_workflow,
        state.KIND,
        state,
        id=state.workflow_id,
        task_queue=TASK_QUEUE,
        id_reuse_policy=WorkflowIDReusePolicy.ALLOW_DUPLICATE,
        static_summary=state.summary,
        search_attributes=search_attributes.of(state),
        rpc_timeout=SEND_TIMEOUT,
    )
    if send.entries[0].step == state.FIRST_STEP:
        # Only a start with no signal can hand its first task straight to this process's worker, which saves
        # a quarter of Temporal's work. If the send is a repeat, it goes on as a signal.
        with suppress(WorkflowAlreadyStartedError):
            await start(request_eager_start=eager)
            return
    if send.heartbeat and state.heartbeat_id:
        try:
            await _activity(temporal, state, state.heartbeat_id).heartbeat(rpc_timeout=SEND_TIMEOUT)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:  # Not armed yet, or timed out and about to be again.
                raise
    await start(
        id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
        start_signal=state.signal,
        start_signal_args=[state],
    )
    if state.finished_heartbeat_id:
        # Only so that the Temporal UI does not show it as pending until it times out.
        with suppress(RPCError):
            await _activity(temporal, state, state.finished_heartbeat_id).complete(rpc_timeout=SEND_TIMEOUT)


async def _end_orphan(temporal: Client, entry: OutboxEntry) -> None:
    """A restore can take away a workflow's subject."""
    try:
        orphan = temporal.get_workflow_handle(f"{entry.kind}-{entry.subject_id}")
        await orphan.terminate(reason="Its subject is not in the database.", rpc_timeout=SEND_TIMEOUT)
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise


def _activity(temporal: Client, state: State, id: str) -> AsyncActivityHandle:
    return temporal.get_async_activity_handle(workflow_id=state.workflow_id, run_id=None, activity_id=id)
