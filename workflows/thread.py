"""One request to an agent, from its mailbox to its one reply. Its id is `thread-<threadId>`.

The request waits to be picked up. The recipient then has a turn, which each sign of life restarts, and which is
paused while it waits for threads that it delegated. However the thread ends, the sender is told once.
"""

from typing import Literal

from temporalio import activity, workflow

from claimboard.workflows.messages import COMMON_STEPS, Deadline, State, Subject
from claimboard.workflows.signals import signalled_with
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
Outcome = Literal["answered", "failed", "empty", "crashed", "timed_out", "undelivered", "cancelled"]


class ThreadState(State):
    KIND = "thread"
    STEPS = {
        "request": "The sender asked.",
        "pickup": "The recipient read the request.",
        "working": "The recipient is still at work.",
        "given back": "The recipient's runner left the request for a later turn.",
        "deferral": "The recipient began to wait for the threads that it delegated.",
        "gathered": "Their results have all come.",
        "reply": "The recipient replied.",
        **{outcome: PHASES[outcome] for outcome in ("crashed", "timed_out", "undelivered", "cancelled")},
        **COMMON_STEPS,
    }
    FIRST_STEP = "request"
    HEARTBEAT_STEPS = frozenset({"working"})

    state: Literal["queued", "working"] | Outcome
    sender_id: str
    recipient_id: str
    tree_id: str
    depth: int
    task_key: str | None = None
    term: int = 0  # Rises with each pickup and after each deferral, when the turn is a new activity.
    expires_at: Deadline = None

    def deadline_while(self, state: str) -> Deadline:
        return self.expires_at if self.state == state else None

    @property
    def waits_for_others(self) -> bool:
        return self.state in ("queued", "working")

    @property
    def phase(self) -> str:
        return "deferred" if self.state == "working" and self.expires_at is None else self.state

    @property
    def summary(self) -> str:
        return f"Request at depth {self.depth} of {self.tree_id}"

    @property
    def details(self) -> str:
        return f"From `{self.sender_id}` to `{self.recipient_id}`. {PHASES[self.phase]}"

    @property
    def searchable(self) -> dict[str, str]:
        task = {"ClaimboardTask": self.task_key} if self.task_key else {}
        return {"ClaimboardAgent": self.recipient_id, **task}

    @property
    def heartbeat_id(self) -> str | None:
        return f"turn-{self.term}" if self.deadline_while("working") else None


@activity.defn
async def settle_thread(thread: Subject) -> ThreadState:
    """Has the database close the thread and tell the sender, if it is overdue."""
    raise NotImplementedError


@workflow.defn(name="thread")
@signalled_with(ThreadState)
class ThreadWorkflow(Timekeeper[ThreadState]):
    @workflow.init
    def __init__(self, thread: ThreadState) -> None:
        super().__init__(thread)

    @workflow.run
    async def run(self, thread: ThreadState) -> str:
        await self.begin(settle_thread)
        await self.while_open(self.give_up_if_nobody_picks_it_up, self.give_up_if_the_recipient_goes_silent)
        return self.state.phase

    async def give_up_if_nobody_picks_it_up(self) -> None:
        await self.sleep_until(lambda: self.state.deadline_while("queued"), "Pickup")
        await self.ask(settle_thread, "Pickup: is it due?")

    async def give_up_if_the_recipient_goes_silent(self) -> None:
        await self.wait_for_silence(lambda: self.state.deadline_while("working"), "Turn")
        await self.ask(settle_thread, "Turn: is it due?")
