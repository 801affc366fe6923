"""The Temporal worker."""

import asyncio
from datetime import timedelta
from typing import Any

import structlog
from temporalio import activity
from temporalio.client import Client
from temporalio.common import VersioningBehavior, WorkerDeploymentVersion
from temporalio.worker import (
    ActivityInboundInterceptor,
    ExecuteActivityInput,
    Interceptor,
    UnsandboxedWorkflowRunner,
    Worker,
    WorkerDeploymentConfig,
)
from temporalio.workflow import NondeterminismError

from claimboard.activities.registry import WORKFLOWS, activities, outside_activities
from claimboard.board.service import Board
from claimboard.workflows.messages import OUTSIDE_QUEUE, TASK_QUEUE

DEPLOYMENT = "claimboard"
DRAIN_TIMEOUT = timedelta(seconds=5)
HEARTBEAT_INTERVAL = timedelta(seconds=2)

log = structlog.get_logger()


async def work(board: Board, temporal: Client, working: asyncio.Event | None = None) -> None:
    """Works until cancelled, and then finishes what it has in hand. `working` is set in between."""
    working = working or asyncio.Event()
    deployment = _deployment(board.settings.worker_build_id)
    worker = Worker(
        temporal,
        task_queue=TASK_QUEUE,
        workflows=WORKFLOWS,
        activities=activities(board),
        # A sandbox for each run is a seventh of this process's work. The replay tests run in one instead.
        workflow_runner=UnsandboxedWorkflowRunner(),
        # The relay sends in bursts, and a task that finds no poller waiting is written to Temporal's database.
        max_concurrent_workflow_task_polls=16,
        nonsticky_to_sticky_poll_ratio=0.75,
        max_cached_workflows=300,  # Histories are short, so replaying one is cheaper than keeping many.
        deployment_config=deployment,
        # A history that this release cannot follow would block for ever. Failed, it is restarted from its row.
        workflow_failure_exception_types=[NondeterminismError],
        graceful_shutdown_timeout=DRAIN_TIMEOUT,
        # How long a workflow waits for a worker that has died before another takes it.
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),
    )
    outside = Worker(
        temporal,
        task_queue=OUTSIDE_QUEUE,
        activities=outside_activities(board),
        interceptors=[Heartbeats()],
        max_heartbeat_throttle_interval=HEARTBEAT_INTERVAL,
        deployment_config=deployment,
        graceful_shutdown_timeout=DRAIN_TIMEOUT,
    )
    async with worker, outside:
        working.set()
        try:
            await asyncio.Future()
        finally:
            working.clear()


class Heartbeats(Interceptor):
    """So that a slow address can be told from a dead worker, whose attempt another then makes."""

    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Heartbeating(next)


class _Heartbeating(ActivityInboundInterceptor):
    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        beating = asyncio.create_task(_beat())
        try:
            return await super().execute_activity(input)
        finally:
            beating.cancel()


async def _beat() -> None:
    while True:
        await asyncio.sleep(HEARTBEAT_INTERVAL.total_seconds())
        activity.heartbeat()


def _deployment(build_id: str | None) -> WorkerDeploymentConfig | None:
    """A claim can wait for a person for weeks, so it follows the current version and pins no old worker."""
    if build_id is None:
        return None
    log.info(
        "this worker gets work while its version is current",
        make_current=f"temporal worker deployment set-current-version --deployment-name {DEPLOYMENT} "
        f"--build-id {build_id}",
    )
    return WorkerDeploymentConfig(
        version=WorkerDeploymentVersion(DEPLOYMENT, build_id),
        use_worker_versioning=True,
        default_versioning_behavior=VersioningBehavior.AUTO_UPGRADE,
    )
