"""An approved step that was handed out once may have been taken, whatever became of its run."""

import pytest

from claimboard.board.loop import leases
from claimboard.board.timers import claim_timers
from claimboard.cli.runner import prompts
from tests.support.delegation import Turn
from tests.support.workspace import lease_of, refused

STEP = "Pay invoice 42"


def propose(agent, key):
    return agent.complete_task(**agent.claim(key), outcome="Checked", nextStep=STEP)["receiptId"]


@pytest.fixture
def key(person, rival):
    key = person.add(needsReview=True)
    person.review_task(id=key, receiptId=propose(rival, key), decision="accept")
    return key


def waiting_review(person):
    [item] = person.get_inbox()["items"]
    assert (item["kind"], "half done" in item["text"]) == ("review", True)
    return {"id": item["key"], "receiptId": item["receiptId"]}


@pytest.mark.parametrize("way", ["its token", "resume", "an answer", "a release", "a person's move"])
def test_every_second_handing_out_says_that_the_step_may_be_half_done(person, rival, clock, key, way):
    first, again = rival.start_task(id=key), {}
    match way:
        case "its token":
            again = {"leaseToken": first["leaseToken"]}
        case "resume":
            clock.advance(minutes=10)
            again = {"resume": True}
        case "an answer":
            asked = rival.request_input(**lease_of(first), question="From which account?")
            person.answer_question(questionId=asked["questionId"], answer="The first")
        case "a release":
            rival.release_task(**lease_of(first))
        case "a person's move":
            person.update_task(id=key, status="todo")
    second = rival.start_task(id=key, **again)
    assert [claim["approval"]["mayBeHalfDone"] for claim in (first, second)] == [False, True]
    assert "half done" in second["hint"]


@pytest.mark.parametrize("way", ["crashed", "overran", "stopped", "released", "killed", "never restarted"])
def test_a_step_that_a_runner_did_not_finish_goes_to_a_person(workspace, person, runner, clock, key, way):
    first = runner.next(tasks=True)
    assert "half done" not in prompts.as_text(first)
    match way:
        case "released":
            first.command.release_task(**lease_of(first["claim"]))
            first.end()
        case "killed":
            runner.running.clear()
            assert runner.next(tasks=True) is None
        case "never restarted":
            clock.advance(minutes=20)
            workspace.apply(claim_timers.settle, first["claim"]["runId"])
        case ending:
            first.end(ending=ending)
    review = waiting_review(person)
    clock.advance(hours=1)
    assert (runner.next(tasks=True), person.status(key)) == (None, "review")

    person.review_task(**review, decision="accept")
    second = runner.next(tasks=True)
    assert (second["claim"]["approval"]["step"], "half done" in prompts.as_text(second)) == (STEP, True)
    second.end(ending="crashed")
    assert (
        person.review_task(**waiting_review(person), decision="accept", approveNextStep=False)["status"]
        == "done"
    )


@pytest.mark.parametrize("by_name", [False, True])
def test_a_runner_does_not_take_a_step_that_a_chat_began(person, agent, rival, runner, key, by_name):
    agent.release_task(**agent.claim(key))
    other = person.add()
    if by_name:
        with refused("step_half_done"):
            rival.start_turn(id=key)
    else:
        assert runner.next(tasks=True)["claim"]["task"]["key"] == other
    assert waiting_review(person)["id"] == key


def test_an_answer_alone_does_not_start_the_step_again(person, rival, runner, key):
    turn = Turn(runner, rival.start_turn())
    asked = turn.command.request_input(**lease_of(turn["claim"]), question="From which account?")
    turn.end()
    person.answer_question(questionId=asked["questionId"], answer="The first")
    assert runner.next(tasks=True) is None
    person.review_task(**waiting_review(person), decision="accept")
    given = prompts.as_text(runner.next(tasks=True))
    assert ("half done" in given, "The first" in given) == (True, True)


def test_a_step_that_is_proposed_anew_may_still_be_half_done(person, rival, runner, key):
    runner.next(tasks=True).end(ending="crashed")
    person.review_task(**waiting_review(person), decision="rework", note="Look at the bank first")
    approved = person.review_task(id=key, receiptId=propose(rival, key), decision="accept")
    assert approved["approval"]["mayBeHalfDone"]


@pytest.mark.parametrize("by_name", [False, True])
def test_a_step_that_an_earlier_release_left_for_the_next_turn_goes_to_a_person(
    person, rival, runner, key, by_name, monkeypatch
):
    turn = runner.next(tasks=True)
    asked = turn.command.request_input(**lease_of(turn["claim"]), question="From which account?")
    with monkeypatch.context() as earlier:
        earlier.setattr(leases, "give_back", lambda *_: None)
        turn.end()
    person.answer_question(questionId=asked["questionId"], answer="The first")
    with refused("step_half_done" if by_name else "nothing_ready"):
        rival.start_turn(id=key if by_name else None)
    assert waiting_review(person)["id"] == key


def test_a_runner_does_not_take_over_a_chats_step_on_its_answer(person, rival, key):
    asked = rival.request_input(**rival.claim(key), question="From which account?")
    person.answer_question(questionId=asked["questionId"], answer="The first")
    with refused("step_half_done"):
        rival.start_turn(id=key)
    assert waiting_review(person)["id"] == key


def test_a_command_may_resume_the_step_of_its_own_turn(runner, clock, key):
    turn = runner.next(tasks=True)
    clock.advance(minutes=10)
    assert turn.command.start_task(id=key, resume=True)["approval"]["mayBeHalfDone"]
