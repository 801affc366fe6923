"""The claim workflow on real Temporal. The sweeper is off, so whatever happens in time is the workflow's doing."""

import json
import signal
import subprocess
import sys
import time

import pytest
from temporalio.api.enums.v1 import TimeoutType

from board import outbox
from tests.support.server import Server
from tests.support.waiting import eventually, free_port
from tests.support.workspace import refused

LEASE = 4
HEARTBEATING_AGENT = """
import json, sys, time
from cli.client import Client
board = Client(*sys.argv[1:])
claim = board.call("start_task")
print(claim["runId"], flush=True)
while True:
    board.call("report_progress", runId=claim["runId"], leaseToken=claim["leaseToken"])
    time.sleep(0.3)
"""


@pytest.fixture(scope="module")
def quick(tmp_path_factory):
    durations = {"lease_seconds": LEASE, "hold_seconds": 2, "approval_seconds": 2, "later_seconds": 1}
    with Server(tmp_path_factory.mktemp("quick"), **durations, reminder_seconds=1) as running:
        running.caught_up()
        yield running


def claim_of(temporal, run_id):
    return temporal.get_workflow_handle(f"claim-{run_id}")


def history(server, run_id):
    server.caught_up()
    return server.temporal(lambda temporal: claim_of(temporal, run_id).fetch_history())


def result(server, run_id):
    server.caught_up()
    return server.temporal(lambda temporal: claim_of(temporal, run_id).result())


def events(server, run_id, kind):
    """The attributes of each event of one kind, with the summary that the Temporal UI shows for it."""
    return [
        (json.loads(event.user_metadata.summary.data or "null"), getattr(event, f"{kind}_event_attributes"))
        for event in history(server, run_id).events
        if event.HasField(f"{kind}_event_attributes")
    ]


def timers(server, run_id):
    return {
        name: timer.start_to_fire_timeout.seconds for name, timer in events(server, run_id, "timer_started")
    }


def logged(member):
    return [event["type"] for event in member.list_events(limit=200)["events"]]


def test_a_killed_agents_task_returns_by_the_heartbeat_timeout(quick):
    workspace = quick.workspace()
    key = workspace.person.add()
    command = [sys.executable, "-c", HEARTBEATING_AGENT, quick.url, workspace.agent.token]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as agent:
        try:
            run_id = agent.stdout.readline().strip()
            time.sleep(LEASE * 1.5)  # Heartbeats must carry it past the first deadline.
            assert workspace.person.status(key) == "doing"
        finally:
            agent.kill()
    assert result(quick, run_id) == "stale"
    assert workspace.person.status(key) == "todo"
    _, timeout = events(quick, run_id, "activity_task_timed_out")[-1]
    assert timeout.failure.timeout_failure_info.timeout_type == TimeoutType.TIMEOUT_TYPE_HEARTBEAT
    assert quick.readiness()["sweeperRescues"] == 0


def test_the_hold_the_reminder_later_and_the_approval_run_out_by_timer(quick):
    workspace = quick.workspace()
    person, agent = workspace.person, workspace.agent
    key = person.add(needsReview=True)
    asker = agent.claim()
    question = agent.request_input(**asker, question="Well?")["questionId"]
    eventually(lambda: person.status(key) == "todo" and "inbox.reminded" in logged(person))
    person.answer_question(questionId=question, answer="Yes")
    assert result(quick, asker["runId"]) == "stale"

    worker = agent.claim()
    review = {
        "id": key,
        "receiptId": agent.complete_task(**worker, outcome="Done", nextStep="Ship")["receiptId"],
    }
    person.review_task(**review, decision="later")
    eventually(lambda: logged(person).count("inbox.entered") == 3)
    person.review_task(**review, decision="accept")
    assert result(quick, worker["runId"]) == "completed"
    assert (person.status(key), person.get_task(id=key)["approvals"][0]["state"]) == ("done", "lapsed")


def test_timers_fire_after_a_restart(quick):
    workspace = quick.workspace()
    key = workspace.person.add()
    lease = workspace.agent.claim()
    eventually(lambda: events(quick, lease["runId"], "activity_task_scheduled"))
    workspace.agent.request_input(**lease, question="Well?")
    quick.stop(signal.SIGKILL)
    quick.start()
    eventually(
        lambda: workspace.person.status(key) == "todo" and "inbox.reminded" in logged(workspace.person)
    )


def test_one_history_tells_the_whole_story_with_the_real_durations_and_no_text(server, live):
    person, agent = live.person, live.agent
    key = person.add("SECRET title", needsReview=True, checks=[{"kind": "text", "contains": "SECRET"}])
    lease = agent.claim()
    run_id = lease["runId"]
    [(name, activity)] = eventually(lambda: events(server, run_id, "activity_task_scheduled"))
    assert (name, activity.retry_policy.maximum_attempts) == ("Lease", 1)
    assert 1150 < activity.heartbeat_timeout.seconds <= 1200  # Less whatever the relay and the worker took.

    agent.report_progress(**lease, note="SECRET note")
    server.caught_up()
    question = agent.request_input(**lease, question="SECRET?")["questionId"]
    assert 3550 < eventually(lambda: timers(server, run_id).get("Hold for an answer")) <= 3600
    person.answer_question(questionId=question, answer="SECRET answer")
    server.caught_up()
    receipt = agent.complete_task(**lease, outcome="SECRET outcome", nextStep="SECRET step")["receiptId"]
    eventually(lambda: person.status(key) == "review")
    person.review_task(id=key, receiptId=receipt, decision="later")
    assert 86_350 < eventually(lambda: timers(server, run_id).get("Back from Later")) <= 86_400
    person.review_task(id=key, receiptId=receipt, decision="accept")
    assert 259_150 < eventually(lambda: timers(server, run_id).get("Approval lapses")) <= 259_200
    assert 1150 < timers(server, run_id)["Remind people"] <= 1200
    waiting = server.temporal(lambda temporal: claim_of(temporal, run_id).describe())
    assert "lease-1" not in [one.activity_id for one in waiting.raw_description.pending_activities]
    agent.complete_task(**agent.claim(), outcome="Shipped")

    assert result(server, run_id) == "completed"
    signals = [one.signal_name for _, one in events(server, run_id, "workflow_execution_signaled")]
    assert signals == ["progress", "question", "answer", "completion", "later", "approval", "approval used"]
    assert "Check the receipt" in dict(events(server, run_id, "activity_task_scheduled"))
    raw = b"".join(event.SerializeToString() for event in history(server, run_id).events)
    assert key.encode() in raw
    assert b"SECRET" not in raw
    assert lease["leaseToken"].encode() not in raw


def test_a_tasks_runs_are_found_by_search(server, live):
    key = live.person.add()
    released = live.agent.claim()
    live.agent.release_task(**released)
    active = live.rival.claim()

    def found(condition):
        async def search(temporal):
            query = f"ClaimboardWorkspace = '{live.id}' AND {condition}"
            return {run.id.removeprefix("claim-") async for run in temporal.list_workflows(query)}

        return server.temporal(search)

    eventually(lambda: found(f"ClaimboardTask = '{key}'") == {released["runId"], active["runId"]})
    eventually(lambda: found("ClaimboardState = 'released'") == {released["runId"]})
    assert found(f"ClaimboardAgent = '{live.rival.id}'") == {active["runId"]}


def test_a_forged_or_repeated_signal_moves_nothing(server, live):
    key = live.person.add()
    lease = live.agent.claim()
    [(_, first)] = events(server, lease["runId"], "workflow_execution_started")
    forged = json.loads(first.input.payloads[0].data) | {
        "revision": 99,
        "hold_expires_at": "2020-01-01T00:00:00Z",
    }
    server.temporal(lambda temporal: claim_of(temporal, lease["runId"]).signal("question", forged))
    eventually(lambda: events(server, lease["runId"], "activity_task_completed"))
    assert live.person.status(key) == "doing"

    live.agent.complete_task(**lease, outcome="Done")
    assert result(server, lease["runId"]) == "completed"
    live.apply(outbox.tell, "claim", lease["runId"], "completion")
    assert (result(server, lease["runId"]), len(live.person.get_task(id=key)["receipts"])) == ("completed", 1)


def test_a_first_send_that_is_repeated_reaches_the_running_workflow(server, live):
    live.person.add()
    lease = live.agent.claim()
    server.caught_up()
    live.apply(outbox.tell, "claim", lease["runId"], "claim")
    [(_, repeat)] = events(server, lease["runId"], "workflow_execution_signaled")
    assert repeat.signal_name == "claim"


def test_a_long_history_continues_as_new(server, live):
    live.person.add()
    lease = live.agent.claim()
    [(_, first)] = events(server, lease["runId"], "workflow_execution_started")
    state = json.loads(first.input.payloads[0].data)

    async def flood(temporal):
        for _ in range(1000):
            await claim_of(temporal, lease["runId"]).signal("progress", state)

    server.temporal(flood)
    eventually(
        lambda: events(server, lease["runId"], "workflow_execution_started")[0][1].continued_execution_run_id
    )
    eventually(lambda: events(server, lease["runId"], "activity_task_scheduled"))
    live.agent.complete_task(**lease, outcome="Done")
    assert result(server, lease["runId"]) == "completed"


def test_with_temporal_down_every_call_works_and_an_overdue_task_can_be_claimed(tmp_path):
    with Server(tmp_path, temporal_address=f"127.0.0.1:{free_port()}", lease_seconds=LEASE) as server:
        workspace = server.workspace()
        person, agent, rival = workspace.person, workspace.agent, workspace.rival
        key = person.add(needsReview=True)
        silent = agent.claim()
        time.sleep(LEASE)
        assert person.status(key) == "doing"

        lease = rival.claim()
        with refused("lease_lost"):
            agent.report_progress(**silent)
        person.answer_question(
            questionId=rival.request_input(**lease, question="Well?")["questionId"], answer="Yes"
        )
        assert rival.report_progress(**lease)["answers"]
        receipt = rival.complete_task(**lease, outcome="Done")["receiptId"]
        assert person.review_task(id=key, receiptId=receipt, decision="accept")["status"] == "done"
        ready = server.readiness()
        assert (ready["temporal"], ready["outboxPending"] > 0) == ("down", True)
