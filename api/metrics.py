"""GET /metrics: what this process has measured, and how the board stands, for Prometheus."""

from collections.abc import Iterable
from dataclasses import dataclass

import prometheus_client
from fastapi import APIRouter, Response
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from claimboard.board.basics.refusals import Refusal
from claimboard.board.core import attention
from claimboard.board.service import Board
from claimboard.board.timers import vitals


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
