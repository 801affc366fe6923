"""What the workflows that keep time for a row in the database have in common.

Signals repeat and arrive out of order, so each carries the whole state, and the highest revision wins.
A deadline never decides anything here: it calls an activity, which asks the database and returns the state.
If that was too early, the same deadline is simply armed again.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable, Coroutine
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

from temporalio import workflow
from temporalio.common import RawValue, RetryPolicy
from temporalio.exceptions import ActivityError

from claimboard.workflows import search_attributes
from claimboard.workflows.messages import State

StateT = TypeVar("StateT", bound=State)
Deadline = Callable[[], datetime | None]

SHORTEST_WAIT = 0.3  # Keeps a clock that runs ahead of the database's from spinning.
UNTIL_IT_WORKS = RetryPolicy(maximum_interval=timedelta(seconds=30))
# An attempt that a dead worker took is lost for this long.
ATTEMPT_TIMEOUT = timedelta(seconds=20)
MAX_HISTORY_EVENTS = 1000


class Timekeeper(Generic[StateT]):
    def __init__(self, state: StateT) -> None:
        self.state = state

    def describe(self) -> str:
        """What the Temporal UI shows as the workflow's current details."""
        raise NotImplementedError

    def hear(self, signal: RawValue) -> None:
        self._learn(workflow.payload_converter().from_payload(signal.payload, type(self.state)))

    async def until_closed(self, *duties: Callable[[], Coroutine[Any, Any, None]]) -> str:
        """Runs the duties side by side for as long as anything is open, and returns the last phase."""
        self._show()
        if self.state.waits_without_deadline:  # A late signal may have started it again, after the last one.
            await self.ask(f"settle_{self.state.KIND}", "Is it still open?")
        if self.state.is_open:
            running = [asyncio.create_task(duty()) for duty in duties]
            await workflow.wait_condition(
                lambda: not self.state.is_open or _history_is_long() or any(task.done() for task in running)
            )
            for task in running:
                if task.done():
                    task.result()  # A duty ends only by an error, which must not go unseen.
            if self.state.is_open:
                workflow.continue_as_new(self.state)
        return self.state.phase

    async def keep_timer(self, name: str, deadline: Deadline) -> None:
        """Keeps a durable timer on a deadline, whenever there is one."""
        await self._keep(name, deadline, deadline, lambda left: workflow.sleep(left, summary=name))

    async def keep_heartbeat(self, name: str, deadline: Deadline) -> None:
        """Waits for silence. The relay heartbeats the activity, which costs no history and no worker slot."""

        async def silence(left: timedelta) -> None:
            try:
                await workflow.execute_activity(
                    "await_heartbeats",
                    deadline(),
                    activity_id=self.state.heartbeat_id,
                    summary=name,
                    heartbeat_timeout=left,
                    start_to_close_timeout=timedelta(days=3650),
                    retry_policy=RetryPolicy(maximum_attempts=1),
                )
            except ActivityError:
                return  # The timeout is the result that was waited for.

        await self._keep(name, deadline, lambda: self.state.heartbeat_id, silence)

    async def ask(
        self, activity: str, summary: str, timeout: timedelta = ATTEMPT_TIMEOUT, task_queue: str | None = None
    ) -> None:
        """Runs an activity on this workflow's subject, and learns the state that it returns."""
        known = self.state.revision
        state = await workflow.execute_activity(
            activity,
            self.state.subject,
            result_type=type(self.state),
            task_queue=task_queue,
            summary=summary,
            start_to_close_timeout=timeout,
            retry_policy=UNTIL_IT_WORKS,
        )
        # With no signal in between, the database is right even if a restored backup took it back in time.
        self._learn(state, regardless=self.state.revision == known)

    async def _keep(
        self,
        name: str,
        deadline: Deadline,
        identity: Callable[[], object],
        wait: Callable[[timedelta], Awaitable[None]],
    ) -> None:
        while True:
            await workflow.wait_condition(lambda: deadline() is not None)
            due = deadline()
            if due and await _runs_out(asyncio.ensure_future(wait(_time_left(due))), identity):
                await self.ask(f"settle_{self.state.KIND}", f"{name}: is it due?")

    def _learn(self, state: StateT, *, regardless: bool = False) -> None:
        if regardless or state.revision > self.state.revision:
            self.state = state
            self._show()

    def _show(self) -> None:
        workflow.set_current_details(self.describe())
        if workflow.info().typed_search_attributes.get(search_attributes.PHASE) != self.state.phase:
            workflow.upsert_search_attributes([search_attributes.PHASE.value_set(self.state.phase)])


async def _runs_out(waiting: asyncio.Future[None], identity: Callable[[], object]) -> bool:
    """True if the wait ends by itself; False if what it was for changes first, which cancels it."""
    armed_for = identity()
    await workflow.wait_condition(lambda: waiting.done() or identity() != armed_for)
    waiting.cancel()
    return identity() == armed_for


def _time_left(deadline: datetime) -> timedelta:
    """Long waits are rounded up to a second, so that a history shows 60 minutes and not 59:59.8."""
    seconds = (deadline - workflow.now()).total_seconds()
    return timedelta(seconds=math.ceil(seconds) if seconds > 10 else max(seconds, SHORTEST_WAIT))


def _history_is_long() -> bool:
    info = workflow.info()
    return info.is_continue_as_new_suggested() or info.get_current_history_length() > MAX_HISTORY_EVENTS
