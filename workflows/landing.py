"""A project's landing queue. Its id is `landing-<projectId>`.

It takes a batch of the changes that wait, and has a runner put them on the base and verify the result once. A batch
that passes lands. One that fails is halved until the change at fault is alone, and what passes on the way lands.
The database keeps the queue and every result, so a new workflow can take over at any point.
"""

from pydantic import BaseModel
from temporalio import activity, workflow

from claimboard.workflows.messages import COMMON_STEPS, Deadline, State, Subject
from claimboard.workflows.signals import signalled_with
from claimboard.workflows.timekeeper import Timekeeper

MOST_IN_A_BATCH = 16
BATCH_STATES = {
    "offered": "It waits for a runner.",
    "trying": "A runner is verifying it on the base.",
    "landed": "It landed, but for any change that conflicts.",
    "failed": "It failed verify, so fewer changes are tried.",
    "blamed": "It failed verify again, by itself, and went back to agents.",
    "again": "The base moved meanwhile, so it is tried again.",
    "base_fails": "The base fails verify by itself, so no task is blamed.",
    "refused": "The push was refused.",
    "checkout": "The base is checked out, with changes in the way.",
    "rewritten": "The base's history was rewritten, so nothing lands.",
    "crashed": "The runner could not try it.",
}


class Batch(BaseModel):
    id: str
    tasks: list[str]
    state: str

    @property
    def is_open(self) -> bool:
        return self.state in ("offered", "trying")


class LandingState(State):
    KIND = "landing"
    STEPS = {
        "unverified": "A change waits for a runner to verify it.",
        "verifying": "A runner took a change to verify.",
        "verified": "It reported the result.",
        "queued": "A change joined the queue.",
        "withdrawn": "A person moved a change's task.",
        "offered": "A batch waits for a runner.",
        "trying": "A runner took the batch.",
        "pushing": "The batch passed, and its runner may push it.",
        **{f"batch {state}": meaning for state, meaning in [*BATCH_STATES.items()][2:]},
        "retry": "It is time to try again.",
        "notice": "People were told that changes wait.",
        "pause": "A person paused or resumed the work.",
        "runners": "A person named the project's runners.",
        **COMMON_STEPS,
    }

    is_ready: bool = False  # For a new batch.
    batch: Batch | None = None  # The latest.
    trouble: str | None = None
    retry_at: Deadline = None
    notice_at: Deadline = None

    @property
    def has_an_open_batch(self) -> bool:
        return self.batch is not None and self.batch.is_open

    @property
    def waits_for_others(self) -> bool:
        return self.has_an_open_batch

    @property
    def needs_an_activity(self) -> bool:
        return self.is_ready

    @property
    def phase(self) -> str:
        if self.is_ready or self.has_an_open_batch:
            return "landing"
        return self.trouble or ("waiting" if self.is_open else "empty")

    @property
    def summary(self) -> str:
        return "A project's landing queue"

    @property
    def details(self) -> str:
        if self.batch is None:
            return "No batch has been tried yet."
        return f"**The latest batch:** {', '.join(self.batch.tasks)} {BATCH_STATES.get(self.batch.state, '')}"


class Offer(Subject):
    most: int


@activity.defn
async def settle_landing(project: Subject) -> LandingState:
    """Has the database carry out whatever is due by its own clock."""
    raise NotImplementedError


@activity.defn
async def offer_batch(offer: Offer) -> LandingState:
    """Has the database offer the first changes of the queue to the project's runners."""
    raise NotImplementedError


@workflow.defn(name="landing")
@signalled_with(LandingState)
class LandingWorkflow(Timekeeper[LandingState]):
    @workflow.init
    def __init__(self, queue: LandingState) -> None:
        super().__init__(queue)

    @workflow.run
    async def run(self, queue: LandingState) -> str:
        await self.begin(settle_landing)
        await self.while_open(self.land_a_batch, self.try_again_later, self.tell_people_what_waits)
        return self.state.phase

    async def land_a_batch(self) -> None:
        await workflow.wait_condition(lambda: self.state.is_ready)
        batch = await self.try_the_first(MOST_IN_A_BATCH, "Take a batch")
        if batch and batch.state == "failed":
            await self.halve(batch.tasks)

    async def halve(self, suspects: list[str]) -> None:
        """The suspects are first in the queue. If their first half lands, the fault is in the second."""
        while suspects:
            half = suspects[: max(len(suspects) // 2, 1)]
            batch = await self.try_the_first(len(half), f"Halve: try {', '.join(half)}")
            if batch and batch.state == "failed":
                suspects = batch.tasks
            elif batch and batch.state == "landed":
                suspects = suspects[len(half) :]
            else:
                return  # The change at fault has gone back, or something else is in the way.

    async def try_the_first(self, most: int, summary: str) -> Batch | None:
        """Gives the batch once a runner has reported on it, or None if the queue had nothing to try."""
        before = self.state.batch
        await self.ask(offer_batch, summary, about=Offer(**self.state.subject.model_dump(), most=most))
        await workflow.wait_condition(lambda: not self.state.has_an_open_batch)
        return None if self.state.batch == before else self.state.batch

    async def try_again_later(self) -> None:
        await self.sleep_until(lambda: self.state.retry_at, "Try again")
        await self.ask(settle_landing, "Try again: is it due?")

    async def tell_people_what_waits(self) -> None:
        await self.sleep_until(lambda: self.state.notice_at, "Tell people")
        await self.ask(settle_landing, "Tell people: is it due?")
