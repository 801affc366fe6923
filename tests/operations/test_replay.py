"""Workflows outlive a deploy, so this release must follow the histories that `make histories` recorded.

If a change breaks one, put the change under `workflow.patched`; do not record the history again.
"""

import asyncio
import gzip
from pathlib import Path

import pytest
from temporalio import workflow
from temporalio.client import WorkflowHistory
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner

from claimboard.activities.registry import TIMELINES, WORKFLOWS
from claimboard.workflows import claim, thread, timekeeper
from claimboard.workflows.search_attributes import PHASE


def load(file):
    return WorkflowHistory.from_json("recorded", gzip.decompress(file.read_bytes()).decode())


FILES = sorted(Path(__file__).with_name("histories").glob("*.json.gz"))
HISTORIES = {file.name.removesuffix(".json.gz"): load(file) for file in FILES}


def replay(name, **options):
    """In the SDK's sandbox, which refuses the clock, chance and I/O that a worker would let through."""
    replayer = Replayer(workflows=WORKFLOWS, data_converter=pydantic_data_converter, **options)
    asyncio.run(replayer.replay_workflow(HISTORIES[name]))


def events(kind):
    return [event for name, history in HISTORIES.items() if name.startswith(kind) for event in history.events]


def phases(kind):
    places = ("workflow_execution_started", "upsert_workflow_search_attributes")
    fields = [
        getattr(event, f"{place}_event_attributes").search_attributes.indexed_fields
        for event in events(kind)
        for place in places
    ]
    return {found[PHASE.name].data.decode().strip('"') for found in fields if PHASE.name in found}


@pytest.mark.parametrize("name", HISTORIES)
def test_a_recorded_history_replays(name):
    replay(name)


def test_the_histories_cover_every_workflow_phase_and_timer():
    assert {name.partition("_")[0] for name in HISTORIES} == TIMELINES.keys()
    assert phases("claim") == claim.PHASES.keys()
    assert phases("thread") == thread.PHASES.keys()
    summaries = {event.user_metadata.summary.data.decode().strip('"') for event in events("")}
    of_claims = ("Lease", "Hold for an answer", "Remind people", "Back from Later", "Approval lapses")
    assert {f"{timer}: is it due?" for timer in (*of_claims, "Pickup", "Turn", "Next attempt")} <= summaries
    assert any(event.HasField("workflow_execution_continued_as_new_event_attributes") for event in events(""))


def test_a_change_that_is_not_patched_fails_the_replay(monkeypatch):
    monkeypatch.setattr(timekeeper.Timekeeper, "keep_heartbeat", timekeeper.Timekeeper.keep_timer)
    with pytest.raises(workflow.NondeterminismError):
        replay("claim_stale", workflow_runner=UnsandboxedWorkflowRunner())
