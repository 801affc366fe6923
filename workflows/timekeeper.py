"""What the workflows that keep time for a row in the database have in common.

Signals repeat and arrive out of order, so each carries the whole state, and the highest revision wins.
But a restore takes revisions back, so where an older signal disagrees, the database is asked.
A deadline never decides anything here: it calls an activity, which asks the database and returns the state.
If that was too early, the same deadline is simply armed again.

A workflow declares the activities that it calls, and `activities/` implements them.
"""

import asyncio
import math
from collections.abc import Awaitable, Callable
from datetime import datetime, timedelta
from typing import Any, Generic, TypeVar

from temporalio import activity, workflow
from temporalio.common import RetryPolicy
from temporalio.exceptions import ActivityError

from claimboard.workflows import search_attributes
from claimboard.workflows.messages import Deadline, State, Subject

StateT = TypeVar("StateT", bound=State)
Duty = Callable[[], Awaitable[None]]

SHORTEST_WAIT = 0.3  # Keeps a clock that runs ahead of the database's from spinning.
UNTIL_IT_WORKS = RetryPolicy(maximum_interval=timedelta(seconds=30))
# An attempt that a dead worker took is lost for this long.
ATTEMPT_TIMEOUT = timedelta(seconds=20)
# An activity on another queue may take longer than that, so its worker sends heartbeats.
WORKER_SILENCE = timedelta(seconds=10)
MAX_HISTORY_EVENTS = 1000


@activity.defn
async def await_heartbeats(deadline: datetime | None) -> None:
    """Stays open, with no worker behind it, until the relay's heartbeats stop for long enough."""
    if deadline and activity.info().started_time < deadline:
        activity.raise_complete_async()


class Timekeeper(Generic[StateT]):
    def __init__(self, state: StateT) -> None:
        self.state = state
        self._is_contradicted = False

    @workflow.query(name="state", description="What the workflow last heard from the database.")
    def known_state(self) -> StateT:
        return self.state

    async def begin(self, settle: Callable[[Subject], Awaitable[StateT]]) -> None:
        """A late signal can start a workflow again after its last one. With no deadline, it would wait for ever."""
        self._settle = settle
        self._show()
        if self.state.is_open and not self.state.moves_on_by_itself:
            await self.ask(settle, "Is it still open?")

    async def while_open(self, *duties: Duty) -> None:
        """Does the duties side by side, each again and again, until nothing is open."""
        if not self.state.is_open:
            return
        running = [asyncio.create_task(_repeat(duty)) for duty in (*duties, self._ask_when_contradicted)]
        await workflow.wait_condition(
            lambda: not self.state.is_open or _history_is_long() or any(task.done() for task in running)
        )
        for task in running:
            if task.done():
                task.result()  # It ends only by an error, which must not go unseen.
        if self.state.is_open:
            workflow.continue_as_new(self.state)

    async def sleep_until(self, deadline: Callable[[], Deadline], name: str) -> None:
        """Returns when the deadline passes. Its durable timer follows it as it is set, moved and cleared."""
        await _outlast(deadline, deadline, lambda left: workflow.sleep(left, summary=name))

    async def wait_for_silence(self, deadline: Callable[[], Deadline], name: str) -> None:
        """Returns when the heartbeats stop. The relay sends them, which costs no history and no worker slot."""

        async def silence(left: timedelta) -> None:
            try:
                await workflow.execute_activity(
                    await_heartbeats,
                    deadline(),
                    activity_id=self.state.heartbeat_id,
                    summary=name,
                    heartbeat_timeout=left,
                    start_to_close_timeout=timedelta(days=3650),
                    retry_policy=RetryPolicy(maximum_attempts=1),
                )
            except ActivityError:
                return  # The timeout is the result that was waited for.

        await _outlast(deadline, lambda: self.state.heartbeat_id, silence)

    async def ask(
        self,
        question: Callable[[Any], Awaitable[StateT]],
        summary: str,
        timeout: timedelta = ATTEMPT_TIMEOUT,
        task_queue: str | None = None,
        about: Subject | None = None,
    ) -> None:
        """Runs an activity on this workflow's subject, and learns the state that it returns."""
        known = self.state.revision
        state = await workflow.execute_activity(
            question,
            about or self.state.subject,
            task_queue=task_queue,
            summary=summary,
            start_to_close_timeout=timeout,
            heartbeat_timeout=WORKER_SILENCE if task_queue else None,
            retry_policy=UNTIL_IT_WORKS,
        )
        # With no signal in between, the database is right even if a restored backup took it back in time.
        self.learn(state, regardless=self.state.revision == known)

    def learn(self, state: StateT, *, regardless: bool = False) -> None:
        if regardless or state.revision > self.state.revision:
            self.state = state
            self._show()
        elif state.disagrees_with(self.state) and workflow.patched("ask-when-contradicted"):
            self._is_contradicted = True

    async def _ask_when_contradicted(self) -> None:
        await workflow.wait_condition(lambda: self._is_contradicted)
        self._is_contradicted = False
        await self.ask(self._settle, "Which state is right?")

    def _show(self) -> None:
        workflow.set_current_details(self.state.details)
        if workflow.info().typed_search_attributes.get(search_attributes.PHASE) != self.state.phase:
            workflow.upsert_search_attributes([search_attributes.PHASE.value_set(self.state.phase)])


async def _repeat(duty: Duty) -> None:
    while True:
        await duty()


async def _outlast(
    deadline: Callable[[], Deadline],
    identity: Callable[[], object],
    wait: Callable[[timedelta], Awaitable[None]],
) -> None:
    """Waits whenever there is a deadline, until one wait runs out."""
    while True:
        await workflow.wait_condition(lambda: deadline() is not None)
        due = deadline()
        if due and await _runs_out(asyncio.ensure_future(wait(_time_left(due))), identity):
            return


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
