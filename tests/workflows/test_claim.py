"""The claim workflow on real Temporal. The sweeper is off, so whatever happens in time is the workflow's doing."""

import json
import signal
import subprocess
import sys

import pytest
from temporalio.api.enums.v1 import TimeoutType

from claimboard.board.core import outbox
from tests.support.ports import dead_address
from tests.support.server import Server
from tests.support.waiting import eventually
from tests.support.workflows import Workflow
from tests.support.workspace import refused

LEASE = 4
HEARTBEATING_AGENT = """
import json, sys, time
from claimboard.cli.client import Client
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


def workflow_of(server, lease):
    return Workflow(server, "claim", lease["runId"])


def first_state(workflow):
    [started] = workflow.events("workflow_execution_started")
    return json.loads(started.input.payloads[0].data)


def logged(member):
    return [event["type"] for event in member.list_events(limit=200)["events"]]


def test_a_killed_agents_task_returns_by_the_heartbeat_timeout(quick):
    workspace = quick.workspace()
    key = workspace.person.add()
    command = [sys.executable, "-c", HEARTBEATING_AGENT, quick.url, workspace.agent.token]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as agent:
        try:
            run_id = agent.stdout.readline().strip()
            outlived = "SELECT 1 FROM runs WHERE id = :id AND last_heard_at > created_at + :lease + 1"
            eventually(lambda: workspace.rows(outlived, id=run_id, lease=LEASE))
            assert workspace.person.status(key) == "doing"
        finally:
            agent.kill()
    workflow = Workflow(quick, "claim", run_id)
    assert workflow.result() == "stale"
    assert workspace.person.status(key) == "todo"
    timeout = workflow.events("activity_task_timed_out")[-1]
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
    assert workflow_of(quick, asker).result() == "stale"

    worker = agent.claim()
    done = agent.complete_task(**worker, outcome="Done", nextStep="Ship")
    review = {"id": key, "receiptId": done["receiptId"]}
    person.review_task(**review, decision="drop")
    assert workflow_of(quick, worker).result() == "completed"
    person.update_task(id=key, status="todo")  # The restored review needs its workflow again.
    person.review_task(**review, decision="later")
    eventually(lambda: logged(person).count("inbox.entered") == 4)
    person.review_task(**review, decision="accept")
    assert workflow_of(quick, worker).result() == "completed"
    assert (person.status(key), person.get_task(id=key)["approvals"][0]["state"]) == ("done", "lapsed")


def test_timers_fire_after_a_restart(quick):
    workspace = quick.workspace()
    person, agent = workspace.person, workspace.agent
    key = person.add()
    lease = agent.claim()
    eventually(lambda: workflow_of(quick, lease).events("activity_task_scheduled"))
    agent.request_input(**lease, question="Well?")
    quick.stop(signal.SIGKILL)
    quick.start()
    eventually(lambda: person.status(key) == "todo" and "inbox.reminded" in logged(person))


def test_one_history_tells_the_whole_story_with_the_real_durations_and_no_text(server, live):
    person, agent = live.person, live.agent
    key = person.add("SECRET title", needsReview=True, checks=[{"kind": "text", "contains": "SECRET"}])
    lease = agent.claim()
    workflow = workflow_of(server, lease)

    def seconds_of(summary):
        timer = eventually(lambda: workflow.by_summary("timer_started").get(summary))
        return timer.start_to_fire_timeout.seconds

    [(name, activity)] = eventually(lambda: workflow.by_summary("activity_task_scheduled")).items()
    assert (name, activity.retry_policy.maximum_attempts) == ("Lease", 1)
    assert 1150 < activity.heartbeat_timeout.seconds <= 1200  # Less whatever the relay and the worker took.

    agent.report_progress(**lease, note="SECRET note")
    server.caught_up()
    question = agent.request_input(**lease, question="SECRET?")["questionId"]
    assert 3550 < seconds_of("Hold for an answer") <= 3600
    person.answer_question(questionId=question, answer="SECRET answer")
    server.caught_up()
    receipt = agent.complete_task(**lease, outcome="SECRET outcome", nextStep="SECRET step")["receiptId"]
    eventually(lambda: person.status(key) == "review")
    person.review_task(id=key, receiptId=receipt, decision="later")
    assert 86_350 < seconds_of("Back from Later") <= 86_400
    person.review_task(id=key, receiptId=receipt, decision="accept")
    assert 259_150 < seconds_of("Approval lapses") <= 259_200
    assert 1150 < seconds_of("Remind people") <= 1200
    assert "lease-1" not in workflow.pending_activities()
    agent.complete_task(**agent.claim(), outcome="Shipped")

    assert workflow.result() == "completed"
    story = ["progress", "question", "answer", "completion", "later", "approval", "approval used"]
    assert workflow.signals() == story
    assert "Check the receipt" in workflow.by_summary("activity_task_scheduled")
    raw = workflow.stored()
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
    workflow = workflow_of(server, lease)
    forged = first_state(workflow) | {"revision": 99, "hold_expires_at": "2020-01-01T00:00:00Z"}
    workflow.use(lambda handle: handle.signal("question", forged))
    eventually(lambda: workflow.events("activity_task_completed"))
    assert live.person.status(key) == "doing"

    live.agent.complete_task(**lease, outcome="Done")
    assert workflow.result() == "completed"
    live.apply(outbox.tell, "claim", lease["runId"], "completion")
    assert (workflow.result(), len(live.person.get_task(id=key)["receipts"])) == ("completed", 1)


def test_a_query_gives_the_state_and_a_step_with_no_signal_of_its_own_is_heard(server, live):
    key = live.person.add()
    lease = live.agent.claim()
    server.caught_up()
    live.apply(outbox.tell_claim, lease["runId"], "something new")
    workflow = workflow_of(server, lease)
    state = workflow.use(lambda handle: handle.query("state"))
    assert (state["task_key"], state["run_state"], state["steps"]) == (key, "active", ["something new"])
    assert workflow.signals() == ["change"]


def test_a_first_send_that_is_repeated_reaches_the_running_workflow(server, live):
    live.person.add()
    lease = live.agent.claim()
    server.caught_up()
    live.apply(outbox.tell, "claim", lease["runId"], "claim")
    assert workflow_of(server, lease).signals() == ["claim"]


def test_a_long_history_continues_as_new(server, live):
    live.person.add()
    lease = live.agent.claim()
    workflow = workflow_of(server, lease)
    state = first_state(workflow)

    async def flood(handle):
        for _ in range(1000):
            await handle.signal("progress", state)

    workflow.use(flood)
    eventually(lambda: workflow.events("workflow_execution_started")[0].continued_execution_run_id)
    eventually(lambda: workflow.events("activity_task_scheduled"))
    live.agent.complete_task(**lease, outcome="Done")
    assert workflow.result() == "completed"


def test_with_temporal_down_every_call_works_and_an_overdue_task_can_be_claimed(tmp_path):
    with Server(tmp_path, temporal_address=dead_address()) as server:
        workspace = server.workspace()
        person, agent, rival = workspace.person, workspace.agent, workspace.rival
        key = person.add(needsReview=True)
        silent = agent.claim()
        workspace.apply(lambda tx: tx.run("UPDATE runs SET lease_expires_at = :now"))
        assert person.status(key) == "doing"

        lease = rival.claim()
        with refused("lease_lost"):
            agent.report_progress(**silent)
        question = rival.request_input(**lease, question="Well?")["questionId"]
        person.answer_question(questionId=question, answer="Yes")
        assert rival.report_progress(**lease)["answers"]
        receipt = rival.complete_task(**lease, outcome="Done")["receiptId"]
        assert person.review_task(id=key, receiptId=receipt, decision="accept")["status"] == "done"
        ready = server.readiness()
        assert (ready["temporal"], ready["outboxPending"] > 0) == ("down", True)
