"""The timer of an Inbox item that belongs to no claim, such as a notice. Its id is `reminder-<itemId>`."""

from collections.abc import Sequence
from datetime import datetime

from temporalio import workflow
from temporalio.common import RawValue

from claimboard.workflows.messages import State
from claimboard.workflows.timekeeper import Timekeeper


class ReminderState(State):
    KIND = "reminder"

    due_at: datetime | None = None

    @property
    def is_open(self) -> bool:
        return self.due_at is not None

    @property
    def phase(self) -> str:
        return "waiting" if self.is_open else "settled"

    @property
    def summary(self) -> str:
        return "A reminder"


@workflow.defn(name="reminder")
class ReminderWorkflow(Timekeeper[ReminderState]):
    @workflow.init
    def __init__(self, item: ReminderState) -> None:
        super().__init__(item)

    @workflow.run
    async def run(self, item: ReminderState) -> str:
        return await self.until_closed(lambda: self.keep_timer("Remind people", lambda: self.state.due_at))

    @workflow.signal(dynamic=True)
    def step(self, name: str, arguments: Sequence[RawValue]) -> None:
        self.hear(arguments[0])

    def describe(self) -> str:
        return "People are reminded of this Inbox item once, if it is still waiting by then."
