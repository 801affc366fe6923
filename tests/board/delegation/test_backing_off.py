"""What a failure costs: the task waits for the agent that failed it, and a runner that keeps failing waits too."""

from datetime import UTC, datetime

import pytest

from claimboard.board.calls.waiting import NotYet
from claimboard.board.runners.taking import NextTurn, next_turn
from tests.support.delegation import Runner, notices, outcomes, trigger
from tests.support.workspace import refused


def listed(person, agent):
    return next(each for each in person.agent_list()["agents"] if each["id"] == agent.id)


def offered(agent):
    return [task["key"] for task in agent.get_my_work()["ready"]]


def nap_of(workspace, runner):
    """How long a runner that has nothing to do would sleep before it looks again."""
    args = NextTurn.model_validate({"runnerId": runner.id, "tasks": True, "waitSeconds": 45})
    args._has_time = True
    with workspace.board.transaction(runner.agent.caller) as tx, pytest.raises(NotYet) as raised:
        next_turn(tx, args)
    return raised.value.at_most


def test_a_released_task_is_not_offered_to_that_agent_for_a_growing_time(person, agent, rival, clock):
    key = person.add()
    for wait in (30, 60, 120, 240):
        agent.release_task(**agent.claim())
        clock.advance(wait - 1)
        with refused("nothing_ready") as refusal:
            agent.start_task()
        assert (refusal["retryAfterSeconds"], offered(agent), offered(rival)) == (1, [], [key])
        clock.advance(1)
    agent.release_task(**agent.claim())
    person.review_task(id=key, decision="rework", note="Try again")
    assert agent.start_task()["task"]["key"] == key


def test_the_agent_gets_other_tasks_meanwhile_and_may_still_name_that_one(person, agent):
    key, other = person.add(priority="urgent"), person.add()
    agent.release_task(**agent.claim())
    assert agent.start_task()["task"]["key"] == other
    assert agent.start_task(id=key)["attempt"] == 2
    with refused("nothing_ready") as refusal:
        agent.start_task()
    assert "retryAfterSeconds" not in refusal


def test_the_hint_does_not_send_an_agent_straight_back_to_a_step_that_it_released(person, agent, clock):
    key = person.add()
    done = agent.complete_task(**agent.claim(key), outcome="Built", nextStep="Ship")
    person.review_task(id=key, receiptId=done["receiptId"], decision="accept")
    agent.release_task(**agent.claim())
    assert agent.get_my_work()["hint"].startswith("Nothing is ready")
    clock.advance(30)
    assert agent.get_my_work()["hint"].startswith("A step was approved")


def test_a_released_step_is_passed_over_at_the_attention_limit_too(person, agent):
    key, other = person.add(needsReview=True), person.add(needsReview=True)
    done = agent.complete_task(**agent.claim(key), outcome="Built", nextStep="Ship")
    agent.complete_task(**agent.claim(other), outcome="Built")
    person.review_task(id=key, receiptId=done["receiptId"], decision="accept")
    person.set_attention_limit(items=1)
    agent.release_task(**agent.claim())
    with refused("attention_queue_full"):
        agent.start_task()


@pytest.mark.parametrize("ending", ["crashed", "overran"])
def test_a_runner_goes_on_to_other_tasks_and_wakes_for_the_failed_one(
    workspace, person, runner, clock, ending
):
    bad, good = person.add(priority="urgent"), person.add()
    runner.next(tasks=True).end(ending=ending)
    assert nap_of(workspace, runner) == 1
    clock.advance(1)
    assert (runner.next(tasks=True).end("Done"), person.status(good)) == ("completed", "done")
    assert nap_of(workspace, runner) == 29
    clock.advance(29)
    assert runner.next(tasks=True)["claim"]["task"]["key"] == bad


def test_a_runner_whose_turns_all_fail_backs_off_and_recovers(person, agent, rival, runner, clock):
    assert listed(person, rival)["state"] == "no_runner"
    for pause in (1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900):
        trigger(agent, rival)
        runner.next().end("429 Too Many Requests", "crashed")
        trigger(agent, rival)
        clock.advance(pause - 0.5)
        assert runner.next() is None
        seen = listed(person, rival)
        assert (seen["state"], seen["listening"], "ended in error" in seen["why"]) == (
            "backing_off",
            False,
            True,
        )
        clock.advance(0.5)
    assert ["429" in notice["text"] for notice in notices(person)] == [True]

    turn = runner.next()
    assert listed(person, rival)["state"] == "working"
    turn.end("Fine")
    seen = listed(person, rival)
    assert (seen["state"], seen["why"], seen["resumesAt"]) == ("listening", None, None)
    runner.next().end(ending="crashed")
    clock.advance(1)
    assert runner.next()


def test_twenty_seconds_of_failure_make_no_task_stuck_and_one_notice(workspace, person, rival, clock):
    keys = [person.add() for _ in range(20)]
    runners = [Runner(workspace, rival, name) for name in "abcd"]
    for second in range(50):
        for runner in runners:
            if turn := runner.next(tasks=True):
                turn.end("429", "crashed" if second < 20 else "finished")
        clock.advance(1)
    assert {person.status(key) for key in keys} == {"done"}
    assert [item["kind"] for item in person.get_inbox()["items"]] == ["notice"]


def test_turns_that_ran_side_by_side_fail_as_one(agent, rival, runner, clock):
    for _ in range(6):
        trigger(agent, rival)
    for turn in [runner.next() for _ in range(5)]:
        turn.end(ending="crashed")
    clock.advance(1)
    assert runner.next()


@pytest.mark.parametrize(("ending", "waits"), [("stopped", False), ("postponed", True)])
def test_a_stop_and_exit_code_75_cost_a_task_no_attempt(person, rival, runner, clock, ending, waits):
    key = person.add()
    for _ in range(6):
        assert runner.next(tasks=True).end(ending=ending) == "released"
        assert (offered(rival), listed(person, rival)["state"] == "backing_off") == ([key], waits)
        clock.advance(32)


@pytest.mark.parametrize("ending", ["stopped", "postponed"])
def test_a_stop_and_exit_code_75_leave_mail_queued(agent, rival, third, runner, clock, ending):
    thread = trigger(agent, rival)

    def give_back_often():
        for _ in range(4):
            turn = runner.next()
            assert (turn["attempt"], turn.end(ending=ending)) == (1, "given_back")
            clock.advance(hours=10)
            assert agent.agent_thread(threadId=thread)["state"] == "queued"

    give_back_often()
    turn = runner.next()
    child = trigger(turn.command, third, deferReply=True)
    turn.end()
    third.agent_reply(threadId=child, result="A part")
    give_back_often()
    assert (runner.next().end("The whole"), outcomes(agent)) == ("answered", [(thread, "answered")])


def test_a_request_that_was_given_back_does_not_wait_for_ever(agent, rival, runner, clock):
    thread = trigger(agent, rival)
    runner.next().end(ending="stopped")
    clock.advance(hours=72)
    assert outcomes(agent) == [(thread, "undelivered")]


def test_gathered_results_wait_for_a_runner_that_is_backing_off(agent, rival, third, runner, clock):
    root = trigger(agent, rival)
    turn = runner.next()
    child = trigger(turn.command, third, deferReply=True)
    turn.end()
    trigger(agent, rival)
    third.agent_reply(threadId=child, result="A part")
    for _ in range(60):
        if turn := runner.next():
            turn.end(ending="postponed")
        clock.advance(40)
    assert agent.agent_thread(threadId=root)["state"] == "working"


def test_a_runners_death_causes_no_back_off(person, rival, runner, clock):
    key = person.add()
    for _ in range(4):  # The third death ends the run, and the fourth start is a new one.
        turn = runner.next(tasks=True)
        runner.running.clear()
    assert (turn["claim"]["attempt"], listed(person, rival)["why"]) == (2, None)
    clock.advance(minutes=20)
    assert rival.start_task()["task"]["key"] == key


@pytest.mark.parametrize(("reset_in", "pause"), [(18_000, 18_000), (-5, 1), (10**8, 7 * 86_400)])
def test_a_runner_waits_until_the_limit_is_reset(person, agent, rival, runner, clock, reset_in, pause):
    for _ in range(4):
        trigger(agent, rival)
    crashes, limited, finishes = (runner.next() for _ in range(3))
    crashes.end(ending="crashed")
    reset = datetime.fromtimestamp(clock() + reset_in, UTC).isoformat()
    rival.end_turn(turnId=limited.id, ending="postponed", atLimit=True, resumesAt=reset)
    if pause > 1:
        finishes.end("It began before the limit")
        assert "usage limit" in listed(person, rival)["why"]
    clock.advance(pause - 0.5)
    assert runner.next() is None
    assert sum("carries on by itself at 20" in notice["text"] for notice in notices(person)) == (pause > 1)
    clock.advance(0.6)
    trigger(agent, rival)
    assert runner.next()
