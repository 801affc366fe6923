"""Finds out whether Temporal, the workers, mail and sign-in work.

No finding names an address or an account, since any member may ask.
"""

import asyncio
import time
from typing import TYPE_CHECKING

from claimboard.api.diagnosis import Finding
from claimboard.board.basics.settings import Settings
from claimboard.board.service import Board
from claimboard.board.storage import counters
from claimboard.board.storage.transaction import Caller, Tx

if TYPE_CHECKING:
    from temporalio.client import Client

PROBE_SECONDS = 5
# A worker's poll lasts up to a minute, and Temporal lists a poller for minutes after it has gone.
LONGEST_POLL_SECONDS = 75
LATE_SECONDS = 45
# How long a finding on mail is kept, so that asking again and again cannot lock the mail account.
MAIL_FINDING_SECONDS = 10


class Examiner:
    def __init__(self, board: Board) -> None:
        self._board, self._one_at_a_time = board, asyncio.Lock()
        self._temporal: Client | None = None
        self._mail: Finding | None = None
        self._mail_tried_at = 0.0

    async def findings(self, caller: Caller) -> list[Finding]:
        async with self._one_at_a_time:
            if self._mail is None or time.monotonic() - self._mail_tried_at > MAIL_FINDING_SECONDS:
                self._mail_tried_at = time.monotonic()
                self._mail = await try_mail(self._board.settings)
            return [*await self._temporal_and_workers(), self._mail, await self._board.read(caller, _sign_in)]

    async def _temporal_and_workers(self) -> list[Finding]:
        # Imported here, since the API has no other use for Temporal's SDK.
        from temporalio.service import RPCError

        from claimboard.runtime.temporal.connection import connect

        try:
            async with asyncio.timeout(PROBE_SECONDS):
                self._temporal = self._temporal or await connect(self._board.settings)
                workers = await _workers(self._temporal)
        except (TimeoutError, RPCError):
            mend = (
                "Check CLAIMBOARD_TEMPORAL_ADDRESS, the namespace and the credentials. The server's log has the reason."
                if self._board.settings.temporal_address
                else "The server restarts it by itself. If this lasts, read Temporal's log in the data directory."
            )
            seen = "It does not answer. Agents can work, but timers, checks and notifications wait."
            return [Finding(part="temporal", state="failed", seen=seen, mend=mend)]
        return [await self._board.read(None, _relay), workers]


async def try_mail(settings: Settings) -> Finding:
    from claimboard.activities.channels import Undelivered, mail

    if not settings.smtp_url:
        mend = "Set CLAIMBOARD_SMTP_URL and CLAIMBOARD_MAIL_FROM, for the server and its workers."
        return Finding(
            part="mail", state="warning", seen="It is not set up, so no reminder is sent.", mend=mend
        )
    try:
        await mail.check(settings)
    except Undelivered as problem:
        return Finding(part="mail", state="failed", seen=str(problem), mend="Check CLAIMBOARD_SMTP_URL.")
    return Finding(part="mail", state="ok", seen="The mail server let us in. Nothing was sent.")


async def _workers(temporal: "Client") -> Finding:
    from temporalio.api.enums.v1 import TaskQueueType
    from temporalio.api.taskqueue.v1 import TaskQueue
    from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest

    from claimboard.workflows.messages import TASK_QUEUE

    queue = await temporal.workflow_service.describe_task_queue(
        DescribeTaskQueueRequest(
            namespace=temporal.namespace,
            task_queue=TaskQueue(name=TASK_QUEUE),
            task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_WORKFLOW,
            report_stats=True,
        )
    )
    since = time.time() - LONGEST_POLL_SECONDS
    polling = sum(poller.last_access_time.ToSeconds() > since for poller in queue.pollers)
    if not polling:
        mend = "Run `claimboard worker`, or start the server without --no-worker."
        return Finding(
            part="worker", state="failed", seen="None is polling, so timers do not fire.", mend=mend
        )
    if (behind := queue.stats.approximate_backlog_age.ToSeconds()) > LATE_SECONDS:
        mend = "Run another `claimboard worker`. If workers have a build id, make that version current."
        return Finding(part="worker", state="warning", seen=f"Work has waited {behind} s for one.", mend=mend)
    return Finding(
        part="worker", state="ok", seen=f"{polling} polled within the last {LONGEST_POLL_SECONDS} s."
    )


def _relay(tx: Tx) -> Finding:
    oldest = tx.value("SELECT created_at FROM outbox ORDER BY id LIMIT 1")
    if oldest is not None and tx.now - oldest > LATE_SECONDS:
        seen = f"It answers, but news for it has waited {tx.now - oldest:.0f} s."
        return Finding(
            part="temporal", state="warning", seen=seen, mend="Read the server's log for the relay's errors."
        )
    if rescues := counters.total(tx, counters.SWEEPER_RESCUES):
        seen = f"It answers. So far the sweeper has stood in for it {rescues} times."
        mend = "That is usual after an outage. If the number rises, read the workers' logs."
        return Finding(part="temporal", state="warning", seen=seen, mend=mend)
    return Finding(part="temporal", state="ok", seen="It answers, and is up to date.")


def _sign_in(tx: Tx) -> Finding:
    if tx.value("SELECT 1 FROM passwords WHERE workspace_id = :workspace LIMIT 1"):
        return Finding(part="sign-in", state="ok", seen="People can sign in with a password.")
    seen = "Nobody in this workspace has a password, so nobody can open the Inbox or let a client in."
    return Finding(
        part="sign-in", state="warning", seen=seen, mend="Run `claimboard admin link` on the server."
    )
