"""The landing queue's rules."""

import subprocess

import pytest

from claimboard.board.code import batches
from tests.support.landing import keys, new_hash
from tests.support.workspace import refused


def test_an_agents_text_never_becomes_a_trailer(runner):
    forged = "Done\n\n---\nCo-authored-by: Somebody\rClaimboard-Task: T-99\nclaimboard-receipt : x"
    key = runner.add("Claimboard-Task: T-98")
    runner.work(key, outcome=forged)
    runner.verify(key)
    [entry] = runner.take_batch()["batch"]["changes"]
    parsed = subprocess.run(
        ["git", "interpret-trailers", "--parse"], input=entry["message"], capture_output=True, text=True
    )
    assert parsed.stdout == f"Claimboard-Task: {key}\nClaimboard-Receipt: {entry['receiptId']}\n"
    assert entry["message"].lower().count("claimboard-task:") == 1


def test_a_conflict_goes_back_and_the_rest_lands(runner, person, agent):
    first, second = runner.queue(), runner.queue()
    runner.land(conflicting=[first])
    assert person.status(second) == "done"
    feedback = agent.start_task(id=first)["feedback"]
    assert feedback["kind"] == "conflict"
    assert "a.py" in feedback["text"]


def test_a_change_is_blamed_only_when_it_has_failed_twice_and_alone(runner, person, agent):
    bad, flaky = runner.queue(), runner.queue()
    assert runner.land("failed") == "failed"
    assert runner.land("failed", most=1, log="Boom") == "blamed"
    assert agent.start_task(id=bad)["feedback"]["kind"] == "landing"
    assert runner.land("failed") == "failed"
    assert runner.land() == "landed"
    assert person.get_task(id=flaky)["receipts"][0]["checks"][0]["flaky"]


def test_a_base_that_fails_blames_nobody_and_its_mend_lands(runner, person, clock, notices):
    first, second = runner.queue(), runner.queue()
    runner.land("base_fails", log="Broken")
    for key in (first, second):
        turn = runner.take_batch()
        assert keys(turn) == [key]
        runner.report(turn, "base_fails")
    assert runner.take_batch() is None
    assert len(notices()) == 1
    assert person.list_projects()["projects"][0]["trouble"] == "base_fails"

    mend = runner.queue()
    turn = runner.take_batch()
    assert keys(turn) == [mend]
    runner.report(turn)
    assert notices() == []
    assert sorted(keys(runner.take_batch())) == [first, second]


def test_a_batch_that_failed_on_a_broken_base_counts_against_no_change(runner):
    runner.queue(), runner.queue()
    assert runner.land("failed") == "failed"
    assert runner.land("base_fails", most=1) == "base_fails"
    assert runner.land("failed", most=1) == "failed"


def test_a_rewritten_base_halts_landing_until_a_person_accepts_it(runner, person, clock, notices):
    runner.queue()
    runner.land()
    key, known = runner.queue(), runner.tip
    for _ in range(2):
        turn = runner.take_batch()
        assert turn["batch"]["knownTip"] == known
        runner.report(turn, "rewritten", tip=new_hash())
        clock.advance(30)
        runner.run_timers()
    assert len(notices()) == 1
    person.resume_landing(name="shop")
    turn = runner.take_batch()
    assert (turn["batch"]["knownTip"], keys(turn), notices()) == (None, [key], [])
    with refused("not_halted"):
        person.resume_landing(name="shop")


@pytest.mark.parametrize("cause", ["no runner", "refused"])
def test_twenty_minutes_of_waiting_cause_one_notice(runner, workspace, person, clock, notices, cause):
    runner.queue()
    workspace.apply(batches.offer, runner.id, 16)
    for count in (0, 1, 1):
        if cause == "refused":
            runner.land("refused", log="Protected branch")
        clock.advance(minutes=15)
        runner.run_timers()
        assert len(notices()) == count
    assert ("Protected branch" if cause == "refused" else "No runner") in notices()[0]
    runner.land()
    assert notices() == []


def test_a_task_that_is_dropped_before_the_push_does_not_land(runner, person, agent):
    dropped, other = runner.queue(), runner.queue()
    turn = runner.take_batch()
    person.update_task(id=dropped, status="dropped")
    assert agent.renew_turn(turnId=turn["turnId"])["stop"]
    assert not agent.clear_landing(turnId=turn["turnId"], tip=runner.tip)["go"]
    forged = [{"receiptId": turn["batch"]["changes"][0]["receiptId"], "commit": new_hash()}]
    again = runner.take_batch()
    assert keys(again) == [other]
    runner.report(again, "again", landed=forged)
    assert person.get_task(id=dropped)["receipts"][0]["change"]["landedAs"] is None


@pytest.mark.parametrize("was_pushed", [True, False])
def test_after_a_crash_in_mid_push_the_next_runner_settles_it(runner, person, agent, was_pushed):
    key = runner.queue()
    turn = runner.take_batch()
    agent.clear_landing(turnId=turn["turnId"], tip=runner.tip)
    after = runner.next()
    with refused("being_pushed"):
        person.update_task(id=key, status="dropped")
    assert (keys(after), after["batch"]["knownTip"]) == ([key], runner.tip)
    found = [{"receiptId": after["batch"]["changes"][0]["receiptId"], "commit": new_hash()}]
    runner.report(after, "again", landed=found if was_pushed else [])
    assert person.status(key) == ("done" if was_pushed else "landing")
    person.update_task(id=key, status="dropped")


def test_a_lost_runners_push_stays_in_doubt_while_a_larger_batch_fails(runner, person, agent):
    cleared = runner.queue()
    agent.clear_landing(turnId=runner.take_batch()["turnId"], tip=runner.tip)
    bad = runner.queue()
    larger = runner.next()
    assert keys(larger) == [cleared, bad]
    runner.report(larger, "failed")
    with refused("being_pushed"):
        person.update_task(id=cleared, status="dropped")
    person.update_task(id=bad, status="dropped")
    runner.land()
    assert person.status(cleared) == "done"


def test_a_push_that_comes_to_light_after_a_drop_is_told(runner, person, agent, clock, notices):
    key = runner.queue()
    turn = runner.take_batch()
    agent.clear_landing(turnId=turn["turnId"], tip=runner.tip)
    clock.advance(minutes=20)
    person.update_task(id=key, status="dropped")
    look = runner.take_batch()
    assert keys(look) == []
    runner.report(
        look, landed=[{"receiptId": turn["batch"]["changes"][0]["receiptId"], "commit": new_hash()}]
    )
    assert "had landed" in notices()[0]
    assert runner.take_batch() is None


def test_another_agents_runner_takes_up_a_dead_runners_landing(runner, person, agent, rival, clock):
    key = runner.queue()
    person.update_project(name="shop", runners=[agent.id, rival.name])
    runner.take_batch()
    for _ in range(2):
        assert rival.next_turn(runnerId="other", repository="shop")["turn"] is None
        clock.advance(7)
    assert keys(rival.next_turn(runnerId="other", repository="shop")["turn"]) == [key]


def test_an_accepted_step_is_approved_at_the_landing_and_a_return_withdraws_it(runner, person, agent, review):
    for conflicts in (False, True):
        key = runner.add(needsReview=True)
        runner.work(key, nextStep="Deploy")
        runner.verify(key)
        assert review(key)["approval"] is None
        runner.land(conflicting=[key] if conflicts else [])
        claim = agent.start_task(id=key)
        assert (claim["approval"] is None, claim["work"] is None) == (conflicts, not conflicts)
        assert conflicts or claim["approval"]["approvedBy"] == person.id


def test_a_step_that_nobody_reviewed_is_proposed_at_the_landing(runner, person, review):
    key = runner.add()
    runner.work(key, nextStep="Deploy")
    runner.verify(key)
    runner.land()
    assert person.status(key) == "done"
    assert review(key)["approval"]["step"] == "Deploy"


def test_a_persons_mend_takes_the_place_of_a_run_and_needs_no_review(runner, person, agent):
    key = runner.add(needsReview=True)
    turn = runner.start(key)
    with refused("forbidden"):
        agent.land_commit(id=key, commit=new_hash())
    person.land_commit(id=key, commit=(commit := new_hash()))
    agent.end_turn(turnId=turn["turnId"], ending="stopped", work=runner.pushed(turn))
    assert runner.verify(key, reviewAll=True) == "landing"
    turn = runner.take_batch()
    assert turn["batch"]["changes"][0]["head"] == commit
    runner.report(turn)
    assert person.status(key) == "done"
    with refused("no_runners"):
        person.land_commit(id=person.add(), commit=commit)


def test_a_revert_is_a_task_that_lands_through_the_queue(runner, person):
    key = runner.queue()
    with refused("not_landed"):
        person.revert_task(id=key)
    runner.land()
    revert = person.revert_task(id=key)["task"]["key"]
    with refused("already_reverted"):
        person.revert_task(id=key)
    job = runner.next()
    assert (job["verification"]["reverts"], job["verification"]["commit"]) == (True, runner.tip)
    runner.report_verification(job, reviewAll=True)
    runner.land()
    assert person.status(revert) == "done"


def test_a_restored_task_goes_on_with_the_change_that_it_had(runner, person, review):
    queued, unverified = runner.queue(), runner.add()
    runner.work(unverified)
    for key in (queued, unverified):
        person.update_task(id=key, status="dropped")
    assert runner.next() is None
    for key in (queued, unverified):
        person.update_task(id=key, status="todo")
    assert review(queued)["status"] == runner.verify(unverified) == "landing"
