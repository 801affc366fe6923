"""Several API processes and workers on one PostgreSQL and one Temporal. The sweeper is off."""

import asyncio
import json
import os
import re
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from temporalio import workflow
from temporalio.client import WorkflowExecutionStatus
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from claimboard.board.core import outbox
from claimboard.board.storage.tables.records import IdempotentResult
from claimboard.cli.client import Client, Refused
from claimboard.runtime import sweeper
from claimboard.runtime.temporal import binary, connection
from claimboard.workflows.messages import TASK_QUEUE
from tests.support import ROOT
from tests.support.cluster import Cluster
from tests.support.postgres import Postgres
from tests.support.waiting import eventually
from tests.support.workflows import Workflow
from tests.support.workspace import refused


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    settings = {"log_format": "json", "log_level": "debug", "hold_seconds": 1}
    with Postgres() as postgres, Cluster(tmp_path_factory.mktemp("cluster"), postgres, **settings) as running:
        yield running


@pytest.fixture
def api(cluster):
    return cluster.apis[0]


@pytest.fixture
def team(api):
    return api.workspace()


@pytest.fixture
def no_workers(cluster):
    """For tests that bring their own. They come last, so the cluster's are not started again."""
    for worker in cluster.workers:
        worker.process.terminate()
    for worker in cluster.workers:
        worker.process.wait()


def start_a_hold(team):
    """A run whose deadline is a second away."""
    key = team.person.add()
    lease = team.agent.claim(key)
    team.agent.request_input(**lease, question="May I?")
    return key, lease


def test_processes_that_start_at_once_share_one_board(cluster, team):
    key = team.person.add()

    def race(number):
        with closing(Client(cluster.apis[number % 2].url, team.agent.token)) as client:
            try:
                return client.call("start_task", id=key) and "won"
            except Refused as refusal:
                return refusal.code

    with ThreadPoolExecutor(8) as racers:
        assert sorted(racers.map(race, range(8))) == ["already_claimed"] * 7 + ["won"]
    held, _ = start_a_hold(team)
    eventually(lambda: team.person.status(held) == "todo")
    for log in [api.log for api in cluster.apis] + [w.log_file.read_text() for w in cluster.workers]:
        assert '"level": "error"' not in log
        assert "will be started again" not in log


def test_metrics_and_logs_name_ids_but_no_content_and_no_secret(api, scrape):
    team, before = api.workspace("Secretive"), scrape(api)
    team.person.set_attention_limit(items=1)
    key = team.person.add("Secretive title", project="Secretive", needsReview=True)
    lease, _ = team.agent.claim(key), team.rival.claim(team.person.add())
    with refused("already_claimed"):
        team.rival.start_task(id=key)
    with refused("not_found"):
        team.agent.report_progress(runId=lease["leaseToken"], leaseToken=lease["runId"])
    team.agent.complete_task(**lease, outcome="Secretive outcome")
    api.http.post("/api/v1/whoami", headers={"Authorization": "Bearer Secretive"})

    rise = {name: value - before.get(name, 0) for name, value in scrape(api).items()}
    assert rise["claimboard_call_duration_seconds_count", "start_task"] == 3
    assert rise["claimboard_refusals_total", "already_claimed", "start_task"] == 1
    assert rise["claimboard_refusals_total", "unauthorized", "authenticate"] == 1
    assert rise["claimboard_live_leases",] == 1
    assert rise["claimboard_attention_items",] == 1
    assert rise["claimboard_attention_full_workspaces",] == 1
    lines = [json.loads(line) for line in api.log.splitlines() if line.startswith("{")]
    of_the_run = [line["operation"] for line in lines if line.get("run_id") == lease["runId"]]
    assert of_the_run == ["start_task", "complete_task"]
    for private in ("Secretive", team.agent.token, lease["leaseToken"][-30:]):
        assert private not in api.log + api.http.get("/metrics").text


def test_the_alerts_use_metrics_that_exist(api, team, scrape):
    with refused("not_found"):
        team.agent.get_task(id="T-404")
    used = set(re.findall(r"claimboard_\w+", (ROOT / "deploy/alerts.yml").read_text()))
    assert len(used) > 5
    assert used <= {name for name, *_ in scrape(api)}


def test_the_namespace_job_can_run_twice(cluster, tmp_path):
    (tmp_path / "temporal").symlink_to(binary.find_or_install())
    env = {"TEMPORAL_ADDRESS": cluster.temporal.address, "TEMPORAL_NAMESPACE": "another"}
    env |= {"PATH": f"{tmp_path}:{os.defpath}", "HOME": str(tmp_path)}
    job = ["sh", ROOT / "deploy/temporal/namespace.sh"]
    for _ in range(2):
        subprocess.run(job, env=env, check=True, capture_output=True)
    assert "168h" in cluster.temporal.command("operator", "namespace", "describe", "-n", "another").stdout


def test_an_unreachable_database_is_retryable_and_everything_recovers(cluster, api, team, scrape):
    key, _ = start_a_hold(team)
    cluster.postgres.stop()
    try:
        with refused("unavailable") as refusal:
            team.person.create_tasks(tasks=[{"title": "Once"}], idempotencyKey="once")
        assert refusal["retryAfterSeconds"] > 0
        assert (api.http.get("/healthz").status_code, api.http.get("/readyz").status_code) == (200, 503)
        assert scrape(api)["claimboard_database_up",] == 0
        health = cluster.workers[0].health()
        assert (health["status"], health["database"], health["temporal"]) == (503, "down", "up")
    finally:
        cluster.postgres.start()
    (created,) = team.person.create_tasks(tasks=[{"title": "Once"}], idempotencyKey="once")["tasks"]
    assert created["key"] == "T-2"
    cluster.workers[0].ready()
    eventually(lambda: team.person.status(key) == "todo")


def test_expired_rows_are_pruned_with_the_sweeper_off(api, team):
    team.apply(lambda tx: tx.insert(IdempotentResult, id="old", expires_at=tx.now - 1, sealed=b""))
    api.child("runtime.background").kill()  # Its successor prunes as it starts, and not a minute later.
    eventually(lambda: not team.rows("SELECT 1 FROM idempotent_results WHERE id = 'old'"))


def test_a_worker_finishes_what_it_holds_on_sigterm(cluster, api, team):
    first, worker = cluster.workers
    first.process.terminate()
    assert first.process.wait() == 0
    key, lease = start_a_hold(team)
    # Takes the lock that the hold's activity needs before the hold is over. The relays use an advisory one.
    with api.board.transaction(team.id) as tx:
        eventually(lambda: tx.value("SELECT 1 FROM pg_locks WHERE NOT granted AND locktype <> 'advisory'"))
        worker.process.send_signal(signal.SIGTERM)
        eventually(lambda: tx.value("SELECT 1") and not worker.health()["working"])
        assert worker.health()["status"] == 503
    assert worker.process.wait(30) == 0
    assert team.person.status(key) == "todo"
    results = Workflow(api, "claim", lease["runId"]).events("activity_task_completed")
    assert any(b'"stale"' in payload.data for result in results for payload in result.result.payloads)


def test_metrics_show_deadlines_that_no_worker_acts_on(no_workers, api, team, scrape):
    _, lease = start_a_hold(team)
    team.apply(lambda tx: tx.run("UPDATE runs SET lease_expires_at = 1 WHERE id = :id", id=lease["runId"]))
    assert scrape(api)["claimboard_overdue_rows", "claim"] >= 1


@workflow.defn(name="claim")
class ClaimOfAnotherRelease:
    @workflow.run
    async def run(self, _) -> None:
        await workflow.sleep(3600)


def test_a_history_that_this_release_cannot_follow_is_restarted(no_workers, cluster, api, team):
    key = team.person.add()
    lease = team.agent.claim(key)
    claim = Workflow(api, "claim", lease["runId"])
    api.caught_up()

    async def begin_differently(client):
        handle = client.get_workflow_handle(claim.id)
        options = {"workflow_runner": UnsandboxedWorkflowRunner(), "max_cached_workflows": 0}
        async with Worker(client, task_queue=TASK_QUEUE, workflows=[ClaimOfAnotherRelease], **options):
            async for event in handle.fetch_history_events(wait_new_event=True):
                if event.HasField("timer_started_event_attributes"):
                    return

    async def take_a_census():
        await sweeper.WorkflowCensus(api.board, await connection.connect(api.settings)).restart_missing()

    api.temporal(begin_differently)
    with cluster.worker():
        team.agent.request_input(**lease, question="May I?")
        eventually(lambda: claim.describe().status == WorkflowExecutionStatus.FAILED)
        asyncio.run(take_a_census())
        eventually(lambda: team.person.status(key) == "todo")


def test_a_72_hour_timer_survives_a_rollout_and_a_rollback(no_workers, cluster, api, team):
    def make_current(build):
        command = f"worker deployment set-current-version --deployment-name claimboard --build-id {build} -y"
        eventually(lambda: cluster.temporal.command(*command.split()).returncode == 0, every=0.5)

    def runs_on(build):
        team.apply(outbox.tell_claim, lease["runId"], "nudge")  # A workflow moves with its next task.
        info = claim.describe().raw_description.workflow_execution_info
        return info.versioning_info.deployment_version.build_id == build

    def long_timers():
        started = claim.events("timer_started")
        return [timer.timer_id for timer in started if timer.start_to_fire_timeout.seconds > 71 * 3600]

    with cluster.worker(worker_build_id="old") as old, cluster.worker(worker_build_id="new") as new:
        old.ready()
        make_current("old")
        key = team.person.add(needsReview=True)
        lease = team.agent.claim(key)
        claim = Workflow(api, "claim", lease["runId"])
        receipt = team.agent.complete_task(**lease, outcome="Ready", nextStep="Deploy")
        team.person.review_task(id=key, receiptId=receipt["receiptId"], decision="accept")
        eventually(lambda: runs_on("old") and long_timers(), every=0.5)

        new.ready()
        make_current("new")
        eventually(lambda: runs_on("new"), every=0.5)
        make_current("old")
        eventually(lambda: runs_on("old"), every=0.5)
        new.kill()

        [approval_timer] = long_timers()
        assert approval_timer not in [timer.timer_id for timer in claim.events("timer_canceled")]
        assert team.agent.complete_task(**team.agent.claim(key), outcome="Deployed")
        eventually(lambda: claim.describe().status == WorkflowExecutionStatus.COMPLETED)
