"""One claim of one task, from the lease to whatever it left for people. Its id is `claim-<runId>`."""

from collections.abc import Sequence
from datetime import timedelta

from temporalio import workflow
from temporalio.common import RawValue

from claimboard.workflows.messages import OUTSIDE_QUEUE, ClaimState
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


@workflow.defn(name="claim")
class ClaimWorkflow(Timekeeper[ClaimState]):
    @workflow.init
    def __init__(self, claim: ClaimState) -> None:
        super().__init__(claim)

    @workflow.run
    async def run(self, claim: ClaimState) -> str:
        return await self.until_closed(
            lambda: self.keep_heartbeat("Lease", lambda: self.state.lease_expires_at),
            lambda: self.keep_timer("Hold for an answer", lambda: self.state.hold_expires_at),
            self._check_the_receipt,
            lambda: self.keep_timer("Remind people", lambda: self.state.remind_at),
            lambda: self.keep_timer("Back from Later", lambda: self.state.later_until),
            lambda: self.keep_timer("Approval lapses", lambda: self.state.approval_expires_at),
        )

    @workflow.signal(dynamic=True)
    def step(self, name: str, arguments: Sequence[RawValue]) -> None:
        """A signal is named for what happened: progress, question, answer, completion, review and so on."""
        self.hear(arguments[0])

    async def _check_the_receipt(self) -> None:
        while True:
            await workflow.wait_condition(lambda: self.state.verifying)
            await self.ask("run_checks", "Check the receipt", CHECKS_TIMEOUT, OUTSIDE_QUEUE)

    def describe(self) -> str:
        claim = self.state
        return f"**{claim.task_key}** is `{claim.task_status}`. {PHASES[claim.phase]}"
