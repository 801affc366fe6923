"""0.2.0, taken from git's history, leaves workflows running. This release ends each of them by its own timer.

Leases, holds and turns get a full term from its start. `pytest -s` shows how long after its deadline each ended.
"""

import subprocess
import sys
import time
from contextlib import closing

import pytest

from claimboard.cli.client import Client
from tests.support import ROOT
from tests.support.server import Server
from tests.support.waiting import eventually
from tests.support.workflows import Workflow
from tests.support.workspace import lease_of

RELEASE = "2bfc5cb"
PACKAGES = ("activities", "api", "board", "cli", "runtime", "workflows")
# Long enough for 0.2.0 to be stopped first.
SECONDS = 20
DURATIONS = {f"{name}_seconds": SECONDS for name in ("lease", "hold", "approval", "pickup", "turn")}
# What the Temporal UI calls each wait.
WAITS = {
    "lease": "Lease",
    "hold": "Hold for an answer",
    "approval": "Approval lapses",
    "turn": "Turn",
    "pickup": "Pickup",
}


@pytest.fixture
def old_program(tmp_path):
    source, program = tmp_path / "source", tmp_path / "claimboard"
    source.mkdir()
    archive = subprocess.run(["git", "archive", RELEASE, *PACKAGES], cwd=ROOT, capture_output=True)
    assert archive.returncode == 0, f"This test needs a full clone. {archive.stderr.decode()}"
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=source, check=True)
    program.write_text(
        f"""#!/bin/sh\nPYTHONPATH='{source}' exec '{sys.executable}' -c 'from cli.main import main; main()' "$@"\n"""
    )
    program.chmod(0o700)
    return program


def leave_work_open(person, agent):
    """Gives the kind and id of each subject's workflow, and the question's id."""

    def claim(**fields):
        key = person("create_tasks", tasks=[{"title": "A task", **fields}])["tasks"][0]["key"]
        return key, lease_of(agent("start_task", id=key))

    def request():
        [recipient] = person("agent_list")["agents"]
        return person("send_message", recipient=recipient["id"], text="Hello")["threadId"]

    key, approved = claim(needsReview=True)
    receipt = agent("complete_task", **approved, outcome="Done", nextStep="Ship")["receiptId"]
    person("review_task", id=key, receiptId=receipt, decision="accept")
    _, held = claim()
    question = agent("request_input", **held, question="Well?")["questionId"]
    _, leased = claim()
    working = request()
    agent("agent_inbox")
    return question, {
        "lease": ("claim", leased["runId"]),
        "hold": ("claim", held["runId"]),
        "approval": ("claim", approved["runId"]),
        "turn": ("thread", working),
        "pickup": ("thread", request()),
    }


def began_by(name):
    return "activity_task_scheduled" if name in ("lease", "turn") else "timer_started"


def first_wait_that_ran_out(workflow):
    """The event that began it."""
    fired = [event.started_event_id for event in workflow.events("timer_fired")]
    silent = [event.scheduled_event_id for event in workflow.events("activity_task_timed_out")]
    return workflow.history()[min(fired + silent) - 1]


def rows(server, statement, **values):
    with server.board.transaction(None, write=False) as tx:
        return tx.column(statement, **values)


def test_what_0_2_0_left_running_ends_on_time(old_program, tmp_path):
    deadlines_and_ends = {
        "lease": ("lease_expires_at", "ended_at", "runs WHERE id = :id"),
        "hold": ("lease_expires_at", "ended_at", "runs WHERE id = :id"),
        "approval": (
            "expires_at",
            "(SELECT created_at FROM events WHERE type = 'approval.lapsed')",
            "approvals WHERE run_id = :id",
        ),
        "turn": ("expires_at", "closed_at", "threads WHERE id = :id"),
        "pickup": ("expires_at", "closed_at", "threads WHERE id = :id"),
    }

    def times(server):
        deadlines, ends = {}, {}
        for name, (deadline, end, row) in deadlines_and_ends.items():
            [deadlines[name]] = rows(server, f"SELECT {deadline} FROM {row}", id=subjects[name][1])
            [ends[name]] = rows(server, f"SELECT {end} FROM {row}", id=subjects[name][1])
        return deadlines, ends

    with Server(tmp_path, program=old_program, **DURATIONS) as old:
        assert "claimboard.runtime.background" not in old.child("runtime.background").cmdline()
        owner, worker = (
            subprocess.check_output(
                [old_program, "admin", "token", kind, name], env=old.env, text=True
            ).strip()
            for kind, name in (("--person", "owner"), ("--agent", "worker"))
        )
        old.caught_up()
        with closing(Client(old.url, owner)) as person, closing(Client(old.url, worker)) as agent:
            question, subjects = leave_work_open(person.call, agent.call)
        runs = {}
        for name, subject in subjects.items():
            workflow = Workflow(old, *subject)
            eventually(lambda w=workflow, name=name: WAITS[name] in w.by_summary(began_by(name)))
            runs[name] = workflow.describe().run_id
        old.stop()
        stopped = time.time()
        deadlines, ends = times(old)
        assert not any(ends.values())

    with Server(tmp_path, **DURATIONS) as new:
        new.caught_up()
        up = time.time()
        [back] = rows(new, "SELECT began_at FROM uptimes WHERE id = 2")
        deadlines |= dict.fromkeys(("lease", "hold", "turn"), back + SECONDS)
        eventually(lambda: all(times(new)[1].values()))
        for name, end in times(new)[1].items():
            print(
                f"{name}: {end - deadlines[name]:.2f} s late; the server was up {deadlines[name] - up:.1f} s before"
            )
            assert deadlines[name] <= end
        with closing(Client(new.url, owner)) as person:
            person.call("answer_question", questionId=question, answer="Yes")

        workflows = {name: Workflow(new, *subject) for name, subject in subjects.items()}
        assert {name: workflow.result() for name, workflow in workflows.items()} == {
            "lease": "stale",
            "hold": "stale",
            "approval": "completed",
            "turn": "timed_out",
            "pickup": "undelivered",
        }
        assert {name: workflow.describe().run_id for name, workflow in workflows.items()} == runs
        assert new.readiness()["sweeperRescues"] == 0
        for name, workflow in workflows.items():
            assert first_wait_that_ran_out(workflow).event_time.ToMicroseconds() < stopped * 1e6, name
