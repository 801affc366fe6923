"""Workflows outlive a deploy, so this release must follow the histories that `make histories` recorded.

If a change breaks one, put the change under `workflow.patched`; do not record the history again.
"""

import asyncio
import copy
import gzip
import json
from pathlib import Path

import pytest
from temporalio import workflow
from temporalio.client import WorkflowHistory
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.worker import Interceptor, Replayer, UnsandboxedWorkflowRunner, WorkflowInboundInterceptor

from claimboard.activities.registry import MESSAGES, WORKFLOWS
from claimboard.workflows import claim, thread, timekeeper
from claimboard.workflows.search_attributes import PHASE


def load(file):
    return WorkflowHistory.from_json("recorded", gzip.decompress(file.read_bytes()).decode())


FILES = sorted(Path(__file__).with_name("histories").glob("*.json.gz"))
HISTORIES = {file.name.removesuffix(".json.gz"): load(file) for file in FILES}

# The signals that may be in the history of a workflow that 0.2.0 began, besides "restart" and "restore".
STEPS_OF_0_2_0 = {
    "claim_completed": (
        *("claim", "progress", "return", "resume", "question", "answer", "question withdrawn", "completion"),
        *("release", "expiry", "cancellation", "checks", "review", "reminder", "later", "back from later"),
        *("approval", "approval used", "approval lapsed", "approval withdrawn"),
    ),
    "thread_answered": (
        *("request", "pickup", "working", "deferral", "gathered", "reply"),
        *("crashed", "timed_out", "undelivered", "cancelled"),
    ),
    "delivery_delivered": ("queued", "asked for", "attempted", "removed"),
    "reminder_sent": ("notice", "review", "question", "stuck", "reminder", "later", "back from later"),
}


def replay(history, **options):
    """In the SDK's sandbox, which refuses the clock, chance and I/O that a worker would let through."""
    replayer = Replayer(workflows=WORKFLOWS, data_converter=pydantic_data_converter, **options)
    asyncio.run(replayer.replay_workflow(history))


def recorded(history, kind):
    field = f"{kind}_event_attributes"
    return [getattr(event, field) for event in history.events if event.HasField(field)]


@pytest.fixture
def assert_followed(monkeypatch):
    """A replay compares commands alone, so it can pass with a signal unheard, or with another result."""
    learn, learned, endings = timekeeper.Timekeeper.learn, [], []

    def spy(self, state, **options):
        learned.append(state)
        learn(self, state, **options)

    class Ending(WorkflowInboundInterceptor):
        async def execute_workflow(self, input):
            try:
                endings.append(await super().execute_workflow(input))
            except workflow.ContinueAsNewError:
                endings.append(workflow.instance().state)
                raise
            return endings[-1]

    class Watcher(Interceptor):
        def workflow_interceptor_class(self, input):
            return Ending

    def check(history):
        learned.clear()
        endings.clear()
        replay(history, workflow_runner=UnsandboxedWorkflowRunner(), interceptors=[Watcher()])
        decode = MESSAGES[
            recorded(history, "workflow_execution_started")[0].workflow_type.name
        ].model_validate_json
        told = [
            decode(one.input.payloads[0].data) for one in recorded(history, "workflow_execution_signaled")
        ]
        assert [state for state in learned if state.steps] == told  # An activity's result has no steps.
        assert endings == [
            *(
                json.loads(end.result.payloads[0].data)
                for end in recorded(history, "workflow_execution_completed")
            ),
            *(
                decode(end.input.payloads[0].data)
                for end in recorded(history, "workflow_execution_continued_as_new")
            ),
        ]

    monkeypatch.setattr(timekeeper.Timekeeper, "learn", spy)
    return check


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
    replay(HISTORIES[name])


@pytest.mark.parametrize("name", HISTORIES)
def test_a_replay_hears_every_signal_and_ends_as_recorded(name, assert_followed):
    assert_followed(HISTORIES[name])


@pytest.mark.parametrize("name", STEPS_OF_0_2_0)
def test_a_signal_is_heard_under_every_name_that_0_2_0_sent(name, assert_followed):
    history = copy.deepcopy(HISTORIES[name])
    signal = recorded(history, "workflow_execution_signaled")[-1]
    for step in (*STEPS_OF_0_2_0[name], "restart", "restore"):
        signal.signal_name = step
        assert_followed(history)


def test_the_histories_cover_every_workflow_phase_and_timer():
    assert {name.partition("_")[0] for name in HISTORIES} == MESSAGES.keys()
    assert phases("claim") == claim.PHASES.keys()
    assert phases("thread") == thread.PHASES.keys()
    summaries = {event.user_metadata.summary.data.decode().strip('"') for event in events("")}
    of_claims = ("Lease", "Hold for an answer", "Remind people", "Back from Later", "Approval lapses")
    assert {f"{timer}: is it due?" for timer in (*of_claims, "Pickup", "Turn", "Next attempt")} <= summaries
    assert any(event.HasField("workflow_execution_continued_as_new_event_attributes") for event in events(""))


def test_a_change_that_is_not_patched_fails_the_replay(monkeypatch):
    monkeypatch.setattr(timekeeper.Timekeeper, "wait_for_silence", timekeeper.Timekeeper.sleep_until)
    with pytest.raises(workflow.NondeterminismError):
        replay(HISTORIES["claim_stale"], workflow_runner=UnsandboxedWorkflowRunner())
