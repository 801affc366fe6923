"""Each racer has a connection of its own, so the database's locks are all that stands between them."""

import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from claimboard.board.basics.refusals import Refusal
from claimboard.board.service import Board
from claimboard.board.timers import claim_timers
from claimboard.cli.client import Refused

RACERS, RACES, REPEATS = 8, 100, 15


def claim_each(settings, caller, keys, start, results):
    with closing(Board(settings)) as board:
        for key in keys:
            start.wait(120)
            try:
                board.perform(caller, "start_task", {"id": key})
                results.put((key, "won"))
            except Refusal as refusal:
                results.put((key, refusal.code))


@pytest.mark.parametrize("agents", [RACERS, 1])
def test_one_of_eight_processes_wins_each_of_a_hundred_races(board, workspace, person, agents):
    keys = [task["key"] for task in person.create_tasks(tasks=[{"title": "Race"}] * RACES)["tasks"]]
    processes = multiprocessing.get_context("forkserver")
    start, results = processes.Barrier(RACERS), processes.Queue()
    callers = [workspace.member("agent", f"racer {number % agents}").caller for number in range(RACERS)]
    racers = [
        processes.Process(target=claim_each, args=(board.settings, one, keys, start, results))
        for one in callers
    ]
    for racer in racers:
        racer.start()
    outcomes = {key: [] for key in keys}
    for _ in range(RACERS * RACES):
        key, outcome = results.get(timeout=120)
        outcomes[key].append(outcome)
    for racer in racers:
        racer.join()
    one_winner = ["already_claimed"] * (RACERS - 1) + ["won"]
    assert [sorted(race) for race in outcomes.values()] == [one_winner] * RACES
    assert len(workspace.rows("SELECT id FROM runs WHERE workspace_id = :workspace")) == RACES


def race(*calls):
    """Starts the calls together, and gives each one's refusal code, or `ok`."""
    start = threading.Barrier(len(calls))

    def run(call):
        start.wait()
        try:
            call()
        except Refused as refusal:
            return refusal.code
        return "ok"

    with ThreadPoolExecutor(len(calls)) as threads:
        return tuple(threads.map(run, calls))


def expire(workspace, clock, run_id):
    clock.advance(2)
    workspace.apply(claim_timers.settle, run_id)


def repeated(test):
    """Races are run many times within one test, which is cheaper than many tests."""

    def many_times(workspace, clock):
        for _ in range(REPEATS):
            test(workspace, clock, workspace.person, workspace.agent)

    return many_times


@repeated
def test_an_answer_against_the_end_of_the_hold(workspace, clock, person, agent):
    key = person.add()
    lease = agent.claim(key)
    question = agent.request_input(**lease, question="Well?")["questionId"]
    clock.advance(-1, minutes=60)
    outcome = race(
        lambda: person.answer_question(questionId=question, answer="Yes"),
        lambda: expire(workspace, clock, lease["runId"]),
    )
    record = person.get_task(id=key)
    assert (outcome, record["questions"][0]["answer"]) == (("ok", "ok"), "Yes")
    assert (record["task"]["status"], record["runs"][0]["state"]) in {("doing", "active"), ("todo", "stale")}


@repeated
def test_a_completion_against_the_end_of_the_lease(workspace, clock, person, agent):
    key = person.add()
    lease = agent.claim(key)
    clock.advance(-1, minutes=20)
    completion, _ = race(
        lambda: agent.complete_task(**lease, outcome="Done"), lambda: expire(workspace, clock, lease["runId"])
    )
    record = person.get_task(id=key)
    [receipt] = record["receipts"]
    assert (completion, record["task"]["status"], record["runs"][0]["state"], receipt["late"]) in {
        ("ok", "done", "completed", False),
        ("lease_lost", "todo", "stale", True),
    }


def review_twice(workspace, person, agent, other_decision):
    key = person.add(needsReview=True)
    done = agent.complete_task(**agent.claim(key), outcome="Done", nextStep="Ship")
    seen = {"id": key, "receiptId": done["receiptId"]}
    colleague = workspace.member("person", "colleague")
    outcome = race(
        lambda: person.review_task(**seen, decision="accept"),
        lambda: colleague.review_task(**seen, decision=other_decision),
    )
    record = person.get_task(id=key)
    return (*outcome, record["task"]["status"], len(record["approvals"]))


@repeated
def test_two_reviewers(workspace, clock, person, agent):
    outcome = review_twice(workspace, person, agent, "accept")
    assert outcome in {("ok", "stale_review", "todo", 1), ("stale_review", "ok", "todo", 1)}


@repeated
def test_accept_against_drop(workspace, clock, person, agent):
    outcome = review_twice(workspace, person, agent, "drop")
    assert outcome in {("ok", "stale_review", "todo", 1), ("stale_review", "ok", "dropped", 0)}
