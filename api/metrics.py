"""Prometheus metrics, and a log line for each call. Labels are operations' names and refusals' codes alone."""

import re
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import prometheus_client
import structlog
from fastapi import APIRouter, Response
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from board import attention, vitals
from board.catalog import OPERATIONS
from board.refusals import Refusal
from board.service import Board
from board.transaction import Caller

# A caller may put anything in an id's place, a token too.
AN_ID = re.compile("[a-z]{3}_[0-9a-f]{32}")
LOGGED_IDS = {"run_id": "runId", "thread_id": "threadId"}

prometheus_client.disable_created_metrics()  # type: ignore[no-untyped-call]
LATENCY = prometheus_client.Histogram(
    "claimboard_call_duration_seconds",
    "How long calls took in this process, refused ones too.",
    ["operation"],
    buckets=(0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 20),
)
REFUSALS = prometheus_client.Counter(
    "claimboard_refusals", "Calls that this process did not carry out.", ["operation", "code"]
)
_latency_of = cache(LATENCY.labels)

log = structlog.get_logger()


class MeasuredBoard(Board):
    """Every door calls the board through these two methods."""

    async def call(self, caller: Caller, name: str, arguments: Any, *more: Any, **named: Any) -> Any:
        latency = _latency_of(OPERATIONS[name].name)
        started, result, code = time.perf_counter(), None, None
        try:
            result = await super().call(caller, name, arguments, *more, **named)
        except Exception as error:
            code = error.code if isinstance(error, Refusal) else "internal_error"
            REFUSALS.labels(name, code).inc()
            raise
        finally:
            seconds = time.perf_counter() - started
            latency.observe(seconds)
            if code == "internal_error" or self.settings.log_level == "debug":
                (log.error if code == "internal_error" else log.debug)(
                    "call",
                    operation=name,
                    outcome=code or "ok",
                    ms=round(seconds * 1000, 1),
                    workspace_id=caller.workspace_id,
                    caller_id=caller.id,
                    **_ids(arguments, result),
                )
        return result

    async def authenticate(self, token: str, kinds: tuple[str, ...] | None = None) -> Caller | None:
        try:
            caller = await super().authenticate(token, kinds)
        except Refusal as refusal:
            REFUSALS.labels("authenticate", refusal.code).inc()
            raise
        if caller is None:
            REFUSALS.labels("authenticate", "unauthorized").inc()
        return caller


def _ids(arguments: Any, result: Any) -> dict[str, str]:
    given = arguments if isinstance(arguments, dict) else {}
    found = {name: str(getattr(result, name, None) or given.get(field)) for name, field in LOGGED_IDS.items()}
    return {name: id for name, id in found.items() if AN_ID.fullmatch(id)}


def router(board: Board) -> APIRouter:
    routes = APIRouter()

    @routes.get("/metrics", include_in_schema=False)
    async def metrics() -> Response:
        try:
            shared = await _read_database(board)
        except Refusal:
            shared = []
        up = _gauge("database_up", "Whether this process can read the database.", bool(shared))
        scrape = Scrape([*prometheus_client.REGISTRY.collect(), up, *shared])
        return Response(
            prometheus_client.generate_latest(scrape), media_type=prometheus_client.CONTENT_TYPE_PLAIN_0_0_4
        )

    return routes


@dataclass
class Scrape:
    metrics: list[Metric]

    def collect(self) -> Iterable[Metric]:
        return self.metrics


async def _read_database(board: Board) -> list[Metric]:
    """Every API process reports the same values for these."""
    now = await board.read(None, vitals.read)
    busiest = await board.read(None, vitals.busiest_workspaces)
    full = sum([(await board.read(workspace, attention.measure)).full for workspace in busiest])
    overdue = GaugeMetricFamily(
        "claimboard_overdue_rows",
        "Deadlines that have passed and that nothing has acted on.",
        labels=["kind"],
    )
    for kind, count in now.overdue.items():
        overdue.add_metric([kind], count)
    return [
        _gauge("live_leases", "Runs that hold a task.", now.live_leases),
        _gauge("outbox_pending", "Steps that Temporal has yet to hear of.", now.outbox_pending),
        _gauge("outbox_oldest_age_seconds", "How long the oldest of them has waited.", now.outbox_age),
        overdue,
        CounterMetricFamily(
            "claimboard_sweeper_rescues", "Times that the sweeper did a workflow's job.", now.sweeper_rescues
        ),
        _gauge(
            "attention_items", "Reviews, questions and stuck tasks that wait on people.", now.attention_items
        ),
        _gauge("attention_oldest_age_seconds", "How long the oldest of them has waited.", now.attention_age),
        _gauge("attention_full_workspaces", "Workspaces in which no new work can start.", full),
    ]


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"claimboard_{name}", meaning, value)
