"""The Temporal worker."""

import asyncio
from datetime import timedelta

from temporalio.client import Client
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from activities.registry import WORKFLOWS, activities
from board.service import Board
from workflows.messages import TASK_QUEUE

DRAIN_TIMEOUT = timedelta(seconds=5)
# The workflow modules keep no state of their own, so the sandbox need not import them afresh for each run.
SANDBOX = SandboxedWorkflowRunner(
    restrictions=SandboxRestrictions.default.with_passthrough_modules(
        "workflows", "pydantic", "pydantic_core"
    )
)


async def work(board: Board, temporal: Client) -> None:
    """Works until cancelled, and then finishes what it has in hand."""
    worker = Worker(
        temporal,
        task_queue=TASK_QUEUE,
        workflows=WORKFLOWS,
        activities=activities(board),
        workflow_runner=SANDBOX,
        graceful_shutdown_timeout=DRAIN_TIMEOUT,
        # How long a workflow waits for a worker that has died before another takes it.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
    )
    async with worker:
        await asyncio.Future()
