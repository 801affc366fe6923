"""Times each call, counts refusals, and logs both. Labels are operations' names and refusals' codes alone."""

import re
import time
from functools import cache
from typing import Any

import prometheus_client
import structlog

from claimboard.board.basics.refusals import Refusal
from claimboard.board.catalog import CALLS
from claimboard.board.service import Board
from claimboard.board.storage.transaction import Caller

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

    async def call(self, caller: Caller, name: str, arguments: Any) -> Any:
        latency = _latency_of(CALLS[name].name)
        started, result, code = time.perf_counter(), None, None
        try:
            result = await super().call(caller, name, arguments)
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
