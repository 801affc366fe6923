"""A person's daily summary. Its id is `summary-<personId>`."""

from temporalio import activity, workflow

from claimboard.workflows.messages import COMMON_STEPS, Deadline, State, Subject
from claimboard.workflows.signals import signalled_with
from claimboard.workflows.timekeeper import Timekeeper


class SummaryState(State):
    KIND = "summary"
    STEPS = {
        "set": "The person chose its time, or ended it.",
        "sent": "The day's summary went out.",
        **COMMON_STEPS,
    }

    due_at: Deadline = None

    @property
    def phase(self) -> str:
        return "waiting" if self.is_open else "off"

    @property
    def summary(self) -> str:
        return "A daily summary"

    @property
    def details(self) -> str:
        return "A person gets a summary each day, at the time that they chose."


@activity.defn
async def settle_summary(person: Subject) -> SummaryState:
    """Has the database send the summary if it is due, and work out when the next is."""
    raise NotImplementedError


@workflow.defn(name="summary")
@signalled_with(SummaryState)
class SummaryWorkflow(Timekeeper[SummaryState]):
    @workflow.init
    def __init__(self, person: SummaryState) -> None:
        super().__init__(person)

    @workflow.run
    async def run(self, person: SummaryState) -> str:
        await self.begin(settle_summary)
        await self.while_open(self.send_the_summary)
        return self.state.phase

    async def send_the_summary(self) -> None:
        await self.sleep_until(lambda: self.state.due_at, "Send the summary")
        await self.ask(settle_summary, "Send the summary: is it due?")
