"""The deliveries to one receiver, for as long as any is pending. Its id is `delivery-<receiverId>`.

One workflow serves the whole queue, so a dead receiver costs one timer however many events wait for it.
"""

from datetime import timedelta

from temporalio import activity, workflow

from claimboard.workflows.messages import COMMON_STEPS, OUTSIDE_QUEUE, Deadline, State, Subject
from claimboard.workflows.signals import signalled_with
from claimboard.workflows.timekeeper import Timekeeper

BATCH_TIMEOUT = timedelta(seconds=45)


class DeliveryState(State):
    KIND = "delivery"
    STEPS = {
        "queued": "There is something new to send.",
        "asked for": "A person asked for a delivery to be made now.",
        "attempted": "A batch was sent, or failed.",
        "removed": "The receiver was removed.",
        **COMMON_STEPS,
    }

    channel: str
    failures: int = 0
    sending: bool = False
    next_attempt_at: Deadline = None

    @property
    def needs_an_activity(self) -> bool:
        return self.sending

    @property
    def phase(self) -> str:
        return "failing" if self.failures else "delivering"

    @property
    def summary(self) -> str:
        return f"Deliveries by {self.channel}"

    @property
    def details(self) -> str:
        return f"{self.summary}. Failures in a row: {self.failures}."


@activity.defn
async def settle_delivery(receiver: Subject) -> DeliveryState:
    """Asks the database whether the next attempt is due."""
    raise NotImplementedError


@activity.defn
async def deliver(receiver: Subject) -> DeliveryState:
    """Sends one batch, and has the database record how that went."""
    raise NotImplementedError


@workflow.defn(name="delivery")
@signalled_with(DeliveryState)
class DeliveryWorkflow(Timekeeper[DeliveryState]):
    @workflow.init
    def __init__(self, queue: DeliveryState) -> None:
        super().__init__(queue)

    @workflow.run
    async def run(self, queue: DeliveryState) -> str:
        await self.begin(settle_delivery)
        await self.while_open(self.send_what_is_due, self.wait_for_the_next_attempt)
        return self.state.phase

    async def send_what_is_due(self) -> None:
        await workflow.wait_condition(lambda: self.state.sending)
        await self.ask(deliver, "Send what is due", BATCH_TIMEOUT, OUTSIDE_QUEUE)

    async def wait_for_the_next_attempt(self) -> None:
        await self.sleep_until(lambda: self.state.next_attempt_at, "Next attempt")
        await self.ask(settle_delivery, "Next attempt: is it due?")
