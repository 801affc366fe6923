"""The timer of an Inbox item that belongs to no claim, such as a notice. Its id is `reminder-<itemId>`."""

from temporalio import activity, workflow

from claimboard.workflows.messages import COMMON_STEPS, Deadline, State, Subject
from claimboard.workflows.signals import signalled_with
from claimboard.workflows.timekeeper import Timekeeper


class ReminderState(State):
    KIND = "reminder"
    STEPS = {
        **dict.fromkeys(("notice", "review", "question", "stuck"), "An item of this kind entered the Inbox."),
        "reminder": "People were reminded of it.",
        "later": "A person put it off.",
        "back from later": "It is in the Inbox again.",
        **COMMON_STEPS,
    }

    due_at: Deadline = None

    @property
    def phase(self) -> str:
        return "waiting" if self.is_open else "settled"

    @property
    def summary(self) -> str:
        return "A reminder"

    @property
    def details(self) -> str:
        return "People are reminded of this Inbox item once, if it is still waiting by then."


@activity.defn
async def settle_reminder(item: Subject) -> ReminderState:
    """Has the database remind people, or bring the item back from Later, if that is due."""
    raise NotImplementedError


@workflow.defn(name="reminder")
@signalled_with(ReminderState)
class ReminderWorkflow(Timekeeper[ReminderState]):
    @workflow.init
    def __init__(self, item: ReminderState) -> None:
        super().__init__(item)

    @workflow.run
    async def run(self, item: ReminderState) -> str:
        await self.begin(settle_reminder)
        await self.while_open(self.remind_people)
        return self.state.phase

    async def remind_people(self) -> None:
        await self.sleep_until(lambda: self.state.due_at, "Remind people")
        await self.ask(settle_reminder, "Remind people: is it due?")
