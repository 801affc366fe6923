"""What no worker, runner or API process attends to is seen by the metrics, and ended where that can be done."""

import asyncio
import subprocess

import pytest
from temporalio.client import WorkflowExecutionStatus

from claimboard.board.storage.tables.imports import Import
from claimboard.board.timers import vitals
from claimboard.board.timers.backstops import BACKSTOPS
from claimboard.runtime import sweeper
from tests.operations.everything import NOWHERE
from tests.support.receiver import Receiver
from tests.support.server import CLAIMBOARD, Server
from tests.support.waiting import eventually
from tests.support.workflows import Workflow
from tests.support.workspace import Clock, Workspace, lease_of


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def workspace(open_board, new_database_url, clock):
    return Workspace(open_board(new_database_url(migrated=True), clock))


def overdue(workspace):
    return {kind: count for kind, count in workspace.apply(vitals.read).overdue.items() if count}


def sweep(workspace):
    asyncio.run(sweeper.settle_overdue(workspace.board))


def test_checks_that_no_worker_carries_out_go_to_a_person(workspace, person, agent, clock):
    fetched, judged = person.add(), person.add(checks=[{"kind": "artifact", "artifactKind": "file"}])
    for key, artifact in [
        (fetched, {"kind": "url", "uri": NOWHERE, "httpStatus": 200}),
        (judged, {"kind": "file", "uri": "notes.md"}),
    ]:
        agent.complete_task(**agent.claim(key), outcome="Done", artifacts=[artifact])
    clock.advance(minutes=5)
    sweep(workspace)
    assert (overdue(workspace), person.status(fetched), person.status(judged)) == (
        {},
        "verifying",
        "verifying",
    )

    clock.advance(minutes=1)
    assert overdue(workspace) == {"checks": 2}
    sweep(workspace)
    assert (overdue(workspace), person.status(fetched), person.status(judged)) == ({}, "review", "done")
    assert [item.text for item in workspace.rows("SELECT text FROM inbox_items")] == [
        "No worker carried out the checks in time."
    ]
    assert workspace.apply(vitals.read).sweeper_rescues == 2


def test_the_turns_of_a_runner_that_never_comes_back_end_and_its_mail_waits(
    workspace, person, agent, rival, clock
):
    thread = agent.agent_trigger(recipient=rival.id, task="Well?")["threadId"]
    rival.agent_inbox()
    rival.agent_reply(threadId=thread, result="Yes")
    on_reply = agent.next_turn(runnerId="dead")["turn"]
    agent.request_input(**lease_of(agent.start_turn(id=person.add())["claim"]), question="Well?")
    clock.advance(minutes=21)
    assert overdue(workspace)["turn"] == 2
    sweep(workspace)
    assert "turn" not in overdue(workspace)
    assert agent.next_turn(runnerId="new")["turn"]["threadId"] == on_reply["threadId"]


def test_deliveries_that_nobody_sends_show_and_their_workflow_is_told_again(workspace, person, clock):
    person.create_webhook(url=f"{NOWHERE}/hook", events=["task.created"])
    person.add()
    workspace.apply(lambda tx: tx.run("DELETE FROM outbox"))
    assert overdue(workspace) == {}
    clock.advance(minutes=3)
    sweep(workspace)
    sweep(workspace)
    assert overdue(workspace) == {"delivery": 1}
    assert [entry.kind for entry in workspace.rows("SELECT kind FROM outbox")] == ["delivery"]


def test_an_import_that_nobody_finishes_shows(workspace, person, clock):
    workspace.apply(
        lambda tx: tx.insert(Import, id="imp", state="accepted", created_by=person.id, touched_at=tx.now)
    )
    assert overdue(workspace) == {}
    clock.advance(minutes=11)
    assert overdue(workspace) == {"import": 1}


def test_no_backstop_reads_a_whole_table(open_board):
    with open_board().transaction(None, write=False) as tx:
        for backstop in BACKSTOPS:
            plan = [
                step.detail for step in tx.all(f"EXPLAIN QUERY PLAN {backstop.overdue_subjects}", before=0)
            ]
            assert not [step for step in plan if step.startswith("SCAN") and "INDEX" not in step], (
                backstop.kind
            )


def test_a_worker_that_waits_for_a_slow_address_shows_that_it_lives(server, live):
    with Receiver() as site:
        lease = live.agent.claim(live.person.add(checks=[{"kind": "http", "url": site.hang("/slow")}]))
        live.agent.complete_task(**lease, outcome="Done")
        eventually(lambda: site.requests)
        workflow = Workflow(server, "claim", lease["runId"])
        scheduled = workflow.by_summary("activity_task_scheduled")["Check the receipt"]
        assert scheduled.heartbeat_timeout.seconds == 10
        eventually(
            lambda: workflow.pending_activities()[scheduled.activity_id].HasField("last_heartbeat_time")
        )


def test_workflows_that_know_more_than_a_restored_board_follow_it(tmp_path):
    with Server(tmp_path) as server:

        def admin(*arguments):
            subprocess.run([CLAIMBOARD, "admin", *arguments], env=server.env, check=True)

        workspace = server.workspace()
        person, agent = workspace.person, workspace.agent
        key = person.add(needsReview=True, checks=[{"kind": "artifact", "artifactKind": "file"}])
        lease = agent.claim(key)
        admin("backup", tmp_path / "backup")
        for _ in range(5):
            agent.report_progress(**lease)
        agent.complete_task(**lease, outcome="Forgotten")
        younger = agent.claim(person.add())
        eventually(lambda: person.status(key) == "review")
        server.caught_up()
        server.stop()

        admin("restore", tmp_path / "backup", "--replace")
        server.start()
        assert agent.complete_task(**lease, outcome="Again")["status"] == "verifying"
        eventually(lambda: person.status(key) == "review")
        assert (
            Workflow(server, "claim", younger["runId"]).describe().status
            == WorkflowExecutionStatus.TERMINATED
        )
