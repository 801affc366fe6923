"""One claim of one task, from the lease to whatever it left for people. Its id is `claim-<runId>`.

`start_task` grants a lease, and each report of progress restarts it. An agent that goes silent loses the task.
A question swaps the lease for a hold, and the answer brings a new lease. Once the run has ended, the workflow
stays for what is left: the receipt's checks, the items in the Inbox, and an approved next step.
"""

from datetime import timedelta
from typing import Literal

from temporalio import activity, workflow

from claimboard.workflows.messages import COMMON_STEPS, OUTSIDE_QUEUE, Deadline, State, Subject
from claimboard.workflows.signals import signalled_with
from claimboard.workflows.timekeeper import Timekeeper

CHECKS_TIMEOUT = timedelta(seconds=90)
PHASES = {
    "active": "The agent is at work. If it goes silent, the lease times out and the task is freed.",
    "held": "The agent asked a question. The run is held for the answer.",
    "verifying": "The receipt is being checked.",
    "question": "The run has ended, and its question still waits for a person.",
    "review": "The receipt waits for a person's review.",
    "stuck": "Too many runs ended without finishing, so the task waits for a person.",
    "approved": "A person approved the next step, which waits for a run to take it.",
    "completed": "The agent finished with a receipt.",
    "released": "The agent gave the task back.",
    "stale": "The agent was not heard from in time, and the task was freed.",
    "cancelled": "A person ended the run.",
}


class ClaimState(State):
    KIND = "claim"
    STEPS = {
        "claim": "An agent took the task.",
        "progress": "The agent reported progress.",
        "return": "The agent came back to its run with its token.",
        "resume": "The agent took its run up again with a new token.",
        "question": "The agent asked a question.",
        "answer": "A person answered it.",
        "question withdrawn": "The question needs no answer any more.",
        "completion": "The agent handed in a receipt.",
        "release": "The agent gave the task back.",
        "expiry": "The lease or the hold was found to have run out.",
        "cancellation": "A person ended the run.",
        "checks": "The receipt's checks have ended.",
        "review": "A person decided on the task.",
        "reminder": "People were reminded of an Inbox item.",
        "later": "A person put an Inbox item off.",
        "back from later": "The item is in the Inbox again.",
        "reopening": "A person restored the dropped task, and with it an Inbox item.",
        "approval": "A person approved the next step.",
        "approval used": "A run took the approved step.",
        "approval lapsed": "No run took it in time.",
        "approval withdrawn": "A person took the approval back.",
        "repeat": "The same state was sent again.",
        **COMMON_STEPS,
    }
    FIRST_STEP = "claim"
    HEARTBEAT_STEPS = frozenset({"progress", "return", "resume"})

    task_key: str
    agent_id: str
    attempt: int
    run_state: Literal["active", "held", "completed", "released", "stale", "cancelled"]
    task_status: str
    lease_term: int = 0  # Rises with each hold, after which the lease is a new activity.
    lease_expires_at: Deadline = None
    hold_expires_at: Deadline = None
    verifying: bool = False
    in_inbox: list[str] = []
    remind_at: Deadline = None
    later_until: Deadline = None
    approved: bool = False
    approval_expires_at: Deadline = None

    @property
    def is_live(self) -> bool:
        return self.run_state in ("active", "held")

    @property
    def waits_for_others(self) -> bool:
        return self.is_live or self.approved or bool(self.in_inbox)

    @property
    def needs_an_activity(self) -> bool:
        return self.verifying

    @property
    def phase(self) -> str:
        if self.is_live:
            return self.run_state
        if self.verifying:
            return "verifying"
        if self.approved:
            return "approved"
        return self.in_inbox[-1] if self.in_inbox else self.run_state

    @property
    def summary(self) -> str:
        return f"{self.task_key}, attempt {self.attempt}"

    @property
    def details(self) -> str:
        meaning = PHASES.get(self.phase, "An Inbox item waits for a person.")
        return f"**{self.task_key}** is `{self.task_status}`. {meaning}"

    @property
    def searchable(self) -> dict[str, str]:
        return {"ClaimboardTask": self.task_key, "ClaimboardAgent": self.agent_id}

    @property
    def heartbeat_id(self) -> str | None:
        return f"lease-{self.lease_term + 1}" if self.lease_expires_at else None

    @property
    def finished_heartbeat_id(self) -> str | None:
        if "question" in self.steps:
            return f"lease-{self.lease_term}"
        if self.is_open and {"completion", "release"} & {*self.steps}:
            return f"lease-{self.lease_term + 1}"
        return None


@activity.defn
async def settle_claim(claim: Subject) -> ClaimState:
    """Has the database carry out whatever is due by its own clock."""
    raise NotImplementedError


@activity.defn
async def run_checks(claim: Subject) -> ClaimState:
    """Fetches the addresses that the receipt's checks name, and has the database judge the receipt."""
    raise NotImplementedError


@workflow.defn(name="claim")
@signalled_with(ClaimState)
class ClaimWorkflow(Timekeeper[ClaimState]):
    @workflow.init
    def __init__(self, claim: ClaimState) -> None:
        super().__init__(claim)

    @workflow.run
    async def run(self, claim: ClaimState) -> str:
        await self.begin(settle_claim)
        await self.while_open(
            self.free_the_task_if_the_agent_goes_silent,
            self.free_the_task_if_nobody_answers,
            self.check_the_receipt,
            self.remind_people,
            self.bring_back_what_was_put_off,
            self.let_an_unused_approval_lapse,
        )
        return self.state.phase

    async def free_the_task_if_the_agent_goes_silent(self) -> None:
        """The lease. Each report of progress moves the deadline in the database, and arrives here as a heartbeat.

        If a heartbeat was lost, the database answers with the later deadline, and the wait begins again.
        """
        await self.wait_for_silence(lambda: self.state.lease_expires_at, "Lease")
        await self.ask(settle_claim, "Lease: is it due?")

    async def free_the_task_if_nobody_answers(self) -> None:
        """The hold. Progress does not lengthen it, and the question stays in the Inbox after it."""
        await self.sleep_until(lambda: self.state.hold_expires_at, "Hold for an answer")
        await self.ask(settle_claim, "Hold for an answer: is it due?")

    async def check_the_receipt(self) -> None:
        await workflow.wait_condition(lambda: self.state.verifying)
        await self.ask(run_checks, "Check the receipt", CHECKS_TIMEOUT, OUTSIDE_QUEUE)

    async def remind_people(self) -> None:
        await self.sleep_until(lambda: self.state.remind_at, "Remind people")
        await self.ask(settle_claim, "Remind people: is it due?")

    async def bring_back_what_was_put_off(self) -> None:
        await self.sleep_until(lambda: self.state.later_until, "Back from Later")
        await self.ask(settle_claim, "Back from Later: is it due?")

    async def let_an_unused_approval_lapse(self) -> None:
        """If a run is taking the step just then, the approval stands until that run ends."""
        await self.sleep_until(lambda: self.state.approval_expires_at, "Approval lapses")
        await self.ask(settle_claim, "Approval lapses: is it due?")
