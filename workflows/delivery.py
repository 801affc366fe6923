"""The deliveries to one receiver, for as long as any is pending. Its id is `delivery-<receiverId>`.

One workflow serves the whole queue, so a dead receiver costs one timer however many events wait for it.
"""

from collections.abc import Sequence
from datetime import datetime, timedelta

from temporalio import workflow
from temporalio.common import RawValue

from claimboard.workflows.messages import OUTSIDE_QUEUE, State
from claimboard.workflows.timekeeper import Timekeeper

BATCH_TIMEOUT = timedelta(seconds=45)


class DeliveryState(State):
    KIND = "delivery"

    channel: str
    failures: int = 0
    sending: bool = False
    next_attempt_at: datetime | None = None

    @property
    def is_open(self) -> bool:
        return self.sending or self.next_attempt_at is not None

    @property
    def phase(self) -> str:
        return "failing" if self.failures else "delivering"

    @property
    def summary(self) -> str:
        return f"Deliveries by {self.channel}"


@workflow.defn(name="delivery")
class DeliveryWorkflow(Timekeeper[DeliveryState]):
    @workflow.init
    def __init__(self, queue: DeliveryState) -> None:
        super().__init__(queue)

    @workflow.run
    async def run(self, queue: DeliveryState) -> str:
        return await self.until_closed(
            self._send_what_is_due,
            lambda: self.keep_timer("Next attempt", lambda: self.state.next_attempt_at),
        )

    @workflow.signal(dynamic=True)
    def step(self, name: str, arguments: Sequence[RawValue]) -> None:
        self.hear(arguments[0])

    async def _send_what_is_due(self) -> None:
        while True:
            await workflow.wait_condition(lambda: self.state.sending)
            await self.ask("deliver", "Send what is due", BATCH_TIMEOUT, OUTSIDE_QUEUE)

    def describe(self) -> str:
        return f"{self.state.summary}. Failures in a row: {self.state.failures}."
