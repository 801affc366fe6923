"""Runners at their limits and under kill -9, on a server of their own that has a small budget."""

import json
import signal
from collections import Counter

import pytest

from tests.support.server import Server
from tests.support.shell import closed, gate, has_ended, is_suspended, kill
from tests.support.waiting import eventually

BUDGET = 8


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("hardship"), run_budget=BUDGET, lease_seconds=60) as running:
        yield running


class Exchange:
    """A request between two new agents. Each side's command notes its pid, and then waits at a gate."""

    def __init__(self, shell, live, name):
        self.shell, self.live, self.name = shell, live, name
        self.members = {side: live.member("agent", f"{name}-{side}") for side in ("sender", "recipient")}

    def send(self):
        sent = self.members["sender"].agent_trigger(recipient=self.members["recipient"].id, task="Ping")
        self.id = sent["threadId"]
        return self

    def reply_by_hand(self):
        self.members["recipient"].agent_inbox()
        self.members["recipient"].agent_reply(threadId=self.id, result="Ping")
        return self

    def runner(self, side, first="true"):
        file = f"{self.name}-{side}"
        script = f"{first}; echo $$ >> {file}.pids; {gate(f'{file}.go')}; cat"
        return self.shell.runner(self.members[side], script)

    def pids(self, side, count=1):
        return self.shell.lines(f"{self.name}-{side}.pids", count)

    def let_finish(self, side):
        self.shell.open_gate(f"{self.name}-{side}.go")

    def check(self, outcome="answered", *, by_runner=False):
        """The thread closed once, and its sender has the one reply."""
        assert closed(self.live.person, self.id)["state"] == outcome
        events = self.live.rows(
            "SELECT data FROM events WHERE workspace_id = :workspace AND type = 'thread.closed'"
        )
        assert Counter(json.loads(event.data)["threadId"] for event in events)[self.id] == 1
        if by_runner:
            eventually(lambda: not self.live.rows("SELECT 1 FROM messages WHERE thread_id = :id", id=self.id))
        else:
            [reply] = self.members["sender"].agent_inbox()["messages"]
            assert (reply["threadId"], reply["outcome"]) == (self.id, outcome)
            assert outcome != "answered" or reply["text"] == "Ping"


def kill_runner(process):
    process.kill()
    process.wait()


def test_two_runners_that_always_trigger_each_other_stop_at_the_budget(shell, live):
    for member, other in ((live.agent, live.rival), (live.rival, live.agent)):
        shell.runner(member, f"echo >> turns; claimboard send {other.id} Again 2>> refusals; echo Done")
    live.agent.agent_trigger(recipient=live.rival.id, task="Begin")
    shell.lines("turns", BUDGET)
    eventually(lambda: not live.rows("SELECT 1 FROM messages WHERE workspace_id = :workspace"))
    assert len(shell.lines("turns")) == BUDGET
    assert "\n".join(shell.lines("refusals")).count("budget_exhausted") > 1
    assert [item["kind"] for item in live.person.get_inbox()["items"]] == ["notice"]


def test_kill_9_of_the_command_at_each_stage(shell, live):
    working, replied = (Exchange(shell, live, name).send() for name in ("working", "replied"))
    reading = Exchange(shell, live, "reading").send().reply_by_hand()
    working.runner("recipient")
    runner = replied.runner("recipient", "claimboard reply $CLAIMBOARD_THREAD_ID Ping")
    reading.runner("sender")
    for pid in (*working.pids("recipient"), *replied.pids("recipient"), *reading.pids("sender")):
        kill(pid)
    reading.let_finish("sender")
    working.check("crashed")
    eventually(lambda: ": closed." in runner.log.read_text())
    replied.check()
    reading.check(by_runner=True)
    assert len(reading.pids("sender")) == 2


def test_kill_9_of_the_runner_at_each_stage(shell, live):
    idle, working = Exchange(shell, live, "idle"), Exchange(shell, live, "working").send()
    reading = Exchange(shell, live, "reading").send().reply_by_hand()
    stages = ((idle, "recipient"), (working, "recipient"), (reading, "sender"))
    runners = [exchange.runner(side) for exchange, side in stages]
    orphans = [*working.pids("recipient"), *reading.pids("sender")]
    eventually(lambda: sum(agent["listening"] for agent in live.person.agent_list()["agents"]) == 3)
    for runner in runners:
        kill_runner(runner)
    idle.send()
    eventually(lambda: all(map(has_ended, orphans)))
    for exchange, side in stages:
        exchange.let_finish(side)
        exchange.runner(side)
    idle.check()
    working.check()
    reading.check(by_runner=True)
    assert [len(exchange.pids(side)) for exchange, side in stages] == [1, 2, 2]


def test_kill_9_of_the_server_at_each_stage(shell, live, server):
    names = ("idle", "queued", "working", "finishing", "orphaned", "replied", "reading")
    idle, *sent = (Exchange(shell, live, name) for name in names)
    queued, working, finishing, orphaned, replied, reading = (exchange.send() for exchange in sent)
    replied.reply_by_hand()
    reading.reply_by_hand().runner("sender")
    runners = {exchange: exchange.runner("recipient") for exchange in (idle, working, finishing, orphaned)}
    for exchange in (working, finishing, orphaned):
        exchange.pids("recipient")
    reading.pids("sender")

    server.stop(signal.SIGKILL)
    for exchange in (idle, queued, finishing, orphaned):
        exchange.let_finish("recipient")
    reading.let_finish("sender")
    queued.runner("recipient")
    eventually(lambda: len(list(shell.home.rglob("*.result"))) == 3)
    kill_runner(runners[orphaned])  # Its result is now nowhere but on disk.
    server.start()

    idle.send()
    working.let_finish("recipient")
    orphaned.runner("recipient")
    for exchange in (idle, queued, working, finishing, orphaned):
        exchange.check()
        assert len(exchange.pids("recipient")) == 1, exchange.name
    replied.check()
    reading.check(by_runner=True)
    assert len(reading.pids("sender")) == 1
    eventually(lambda: not list(shell.home.rglob("*.result")))


def test_a_task_is_heartbeated_and_taken_up_after_its_runner_is_killed(shell, live):
    key, script = live.person.add(), f"echo >> begun; {gate()}; echo Done"
    runner = shell.runner(live.agent, script, "--tasks")
    shell.lines("begun")

    def lease_end():
        return live.person.get_task(id=key)["runs"][0]["leaseExpiresAt"]

    first = lease_end()
    eventually(lambda: lease_end() != first, every=0.2)
    kill_runner(runner)
    shell.runner(live.agent, script, "--tasks")
    shell.lines("begun", 2)
    shell.open_gate()
    eventually(lambda: live.person.status(key) == "done")
    assert [run["state"] for run in live.person.get_task(id=key)["runs"]] == ["completed"]


def test_a_paused_runners_command_is_suspended_before_another_runner_starts_its_own(shell, live):
    key = live.person.add()
    # Each command notes the state of those before it, and then itself.
    script = f"""trap 'echo $$ >> woken' CONT TERM; touch pids
        for pid in $(cat pids); do cut -d ' ' -f 3 /proc/$pid/stat >> found; done
        echo $$ >> pids; {gate()}; echo $$"""
    paused = shell.runner(live.agent, script, "--tasks")
    [first] = shell.lines("pids")
    paused.send_signal(signal.SIGSTOP)
    shell.runner(live.agent, script, "--tasks")
    second = shell.lines("pids", 2)[1]
    assert (shell.lines("found"), is_suspended(first)) == (["T"], True)
    paused.send_signal(signal.SIGCONT)
    eventually(lambda: has_ended(first))
    shell.open_gate()
    eventually(lambda: live.person.status(key) == "done")
    assert [receipt["outcome"] for receipt in live.person.get_task(id=key)["receipts"]] == [second]
    assert not (shell.home / "woken").exists()


def test_a_restarted_runner_waits_for_the_command_that_it_left(shell, live):
    live.person.add()
    script = f"""exec 2> errors; trap 'sleep 2; echo ended >> steps; exit' TERM
        echo begun >> steps; {gate("never")}"""
    runner = shell.runner(live.agent, script, "--tasks")
    shell.lines("steps")
    kill_runner(runner)
    shell.runner(live.agent, script, "--tasks")
    assert shell.lines("steps", 3) == ["begun", "ended", "begun"]


def test_an_approved_step_is_not_repeated_after_its_runner_is_killed(shell, live):
    key, script = live.person.add(needsReview=True), f"grep -c 'half done' >> paid; {gate()}"
    done = live.agent.complete_task(**live.agent.claim(), outcome="Checked", nextStep="Pay invoice 42")
    review = {"id": key, "receiptId": done["receiptId"], "decision": "accept"}
    live.person.review_task(**review)
    runner = shell.runner(live.agent, script, "--tasks")
    shell.lines("paid")
    kill_runner(runner)
    shell.runner(live.agent, script, "--tasks")
    eventually(lambda: live.person.status(key) == "review")
    assert shell.lines("paid") == ["0"]
    live.person.review_task(**review)
    assert shell.lines("paid", 2) == ["0", "1"]
