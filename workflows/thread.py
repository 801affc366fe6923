"""One request to an agent, from its mailbox to its one reply. Its id is `thread-<threadId>`."""

from collections.abc import Sequence

from temporalio import workflow
from temporalio.common import RawValue

from claimboard.workflows.messages import ThreadState
from claimboard.workflows.timekeeper import Timekeeper

PHASES = {
    "queued": "The request waits in the recipient's mailbox.",
    "working": "The recipient is at work. If it goes silent, the turn times out and the sender is told.",
    "deferred": "The recipient waits for the threads that it delegated, so its turn has no timer.",
    "answered": "The recipient replied.",
    "failed": "The recipient said that it could not do it.",
    "empty": "The recipient's result was blank.",
    "crashed": "The recipient's process ended in error.",
    "timed_out": "The recipient was not heard from in time.",
    "undelivered": "Nobody picked the request up in time, or the recipient was removed.",
    "cancelled": "The sender or a person withdrew the request.",
}


@workflow.defn(name="thread")
class ThreadWorkflow(Timekeeper[ThreadState]):
    @workflow.init
    def __init__(self, thread: ThreadState) -> None:
        super().__init__(thread)

    @workflow.run
    async def run(self, thread: ThreadState) -> str:
        return await self.until_closed(
            lambda: self.keep_timer("Pickup", lambda: self.state.deadline_while("queued")),
            lambda: self.keep_heartbeat("Turn", lambda: self.state.deadline_while("working")),
        )

    @workflow.signal(dynamic=True)
    def step(self, name: str, arguments: Sequence[RawValue]) -> None:
        """A signal is named for what happened: request, pickup, working, deferral, gathered, reply and so on."""
        self.hear(arguments[0])

    def describe(self) -> str:
        thread = self.state
        return f"From `{thread.sender_id}` to `{thread.recipient_id}`. {PHASES[thread.phase]}"
