"""Whoever can reach Temporal can signal a workflow. The sweeper is off, so only the workflow can end its subject."""

import json
import subprocess
from contextlib import contextmanager

import pytest
from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue

from tests.support.delegation import trigger
from tests.support.server import CLAIMBOARD, Server
from tests.support.waiting import eventually
from tests.support.workflows import Workflow


@pytest.fixture(scope="module")
def unattended(tmp_path_factory):
    """It has no worker, so the signals are in the history before any deadline can end the workflow."""
    with Server(tmp_path_factory.mktemp("signals"), "--no-worker", lease_seconds=2) as running:
        yield running


@contextmanager
def worker(server):
    with subprocess.Popen([CLAIMBOARD, "worker"], env=server.env) as process:
        try:
            yield
        finally:
            process.terminate()


def bad_signals(step, state, deadline, phase):
    def raw(data, encoding=b"json/plain"):
        return RawValue(Payload(metadata={"encoding": encoding}, data=data))

    # If it were believed, the workflow would wait for a century.
    newer = state | {"revision": 99, deadline: "2130-01-01T00:00:00Z"}
    return {
        "no payload": (step, []),
        "null": (step, [None]),
        "two payloads": (step, [newer, newer]),
        "wrong JSON": (step, [raw(b"{not json")]),
        "an unknown encoding": (step, [raw(b"{}", b"morse")]),
        "a list": (step, [[1, 2]]),
        "missing fields": (step, [{"revision": 99}]),
        "a time with no zone": (step, [newer | {deadline: "2130-01-01T00:00:00"}]),
        "an unknown phase": (step, [newer | {phase: "dancing"}]),
        "another subject": (step, [newer | {"id": "another"}]),
        "another workspace": (step, [newer | {"workspace_id": "another"}]),
        "an unknown name": ("dance", [newer]),
    }


def test_signals_that_cannot_be_decoded_are_ignored(unattended):
    live = unattended.workspace()
    key = live.person.add()
    claim = Workflow(unattended, "claim", live.agent.claim()["runId"])
    thread = Workflow(unattended, "thread", trigger(live.agent, live.rival, pickupSeconds=2))
    targets = {
        claim: ("progress", "lease_expires_at", "run_state"),
        thread: ("working", "expires_at", "state"),
    }
    for workflow, (step, deadline, phase) in targets.items():
        state = json.loads(workflow.events("workflow_execution_started")[0].input.payloads[0].data)
        signals = bad_signals(step, state, deadline, phase).values()

        async def send(handle, signals=signals):
            for name, arguments in signals:
                await handle.signal(name, args=arguments)

        workflow.use(send)
        assert len(workflow.signals()) == len(signals)

    with worker(unattended):
        for workflow in targets:
            eventually(lambda workflow=workflow: workflow.describe().close_time or wedged(workflow))
            assert not wedged(workflow)
    assert (claim.result(), thread.result()) == ("stale", "undelivered")
    assert live.person.status(key) == "todo"


def wedged(workflow):
    return [failed.failure.message for failed in workflow.events("workflow_task_failed")]
