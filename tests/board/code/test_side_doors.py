"""Ways round the landing queue: none of them makes a task done, and nothing waits unseen."""

import pytest

from claimboard.board.loop import approvals
from claimboard.board.storage.tables.tasks import Task
from tests.support.landing import new_hash
from tests.support.workspace import lease_of, refused


def returned(runner):
    """A task in todo, and the work that it has."""
    key = runner.add()
    work = runner.work(key)
    assert runner.verify(key, "failed") == "todo"
    return key, work


def lapse(workspace, clock, key):
    id = workspace.person.get_task(id=key)["task"]["id"]
    clock.advance(hours=73)
    assert workspace.apply(lambda tx: approvals.lapse_if_due(tx, tx.get(Task, id)))


def test_an_agent_cannot_take_its_own_task_out_of_the_project(runner, person, agent):
    key = agent.add(project="plans")
    agent.update_task(id=key, project="shop")
    for edit in ({"project": "plans"}, {"clear": ["project"]}):
        with refused("forbidden"):
            agent.update_task(id=key, **edit)
    assert person.update_task(id=key, project="plans")["task"]["project"] == "plans"


def test_work_is_not_forgotten_when_its_project_loses_its_runners(runner, person, rival, review):
    key, _ = returned(runner)
    person.update_project(name="shop", runners=[])
    assert rival.complete_task(**rival.claim(key), outcome="Done")["status"] == "review"
    with refused("cannot_land"):
        review(key)


@pytest.mark.parametrize("ending", ["taken", "lapsed"])
def test_an_approved_step_does_not_finish_a_task_that_has_work_to_land(
    runner, workspace, person, rival, clock, review, ending
):
    key, _ = returned(runner)
    rival.complete_task(**rival.claim(key), outcome="May I?", nextStep="Reset the staging database")
    assert review(key)["status"] == "todo"
    if ending == "taken":
        assert rival.complete_task(**rival.claim(key), outcome="Reset")["status"] == "review"
    else:
        lapse(workspace, clock, key)
        assert person.status(key) == "todo"


def test_naming_a_commit_of_the_base_discards_no_work_unless_a_person_does_it(runner, person, rival, review):
    key, work = returned(runner)
    rival.complete_task(**rival.claim(key), outcome="Done", artifacts=[{"kind": "commit", "uri": runner.tip}])
    assert runner.verify(key, "empty") == "review"
    with refused("cannot_land"):
        review(key)
    assert person.get_task(id=key)["work"] == work

    person.land_commit(id=key, commit=runner.tip)
    runner.verify(key, "empty")
    assert review(key)["status"] == "done"


def test_a_receipt_whose_commit_was_never_taken_cannot_be_accepted(runner, person, agent, review):
    key = runner.add()
    turn = runner.start(key)
    agent.complete_task(**lease_of(turn["claim"]), outcome="Done", nextStep="Deploy")
    for status in ("dropped", "todo"):
        person.update_task(id=key, status=status)
    for approve in (False, True):
        with refused("cannot_land"):
            review(key, approveNextStep=approve)


def test_an_agent_that_is_no_longer_a_runner_reports_no_landing(runner, person, agent, rival):
    key = runner.queue()
    turn = runner.take_batch()
    person.update_project(name="shop", runners=[rival.id])
    landed = [{"receiptId": turn["batch"]["changes"][0]["receiptId"], "commit": new_hash()}]
    said = agent.report_landing(turnId=turn["turnId"], outcome="landed", tip=runner.tip, landed=landed)
    assert (said["outcome"], person.status(key)) == ("lease_lost", "landing")


def test_an_approval_can_lapse_while_a_persons_mend_is_on_its_way(
    runner, workspace, person, rival, clock, review
):
    key = runner.add()
    rival.complete_task(**rival.claim(key), outcome="May I?", nextStep="Deploy")
    review(key)
    rival.claim(key)
    person.land_commit(id=key, commit=new_hash())
    lapse(workspace, clock, key)
    assert runner.verify(key) == "landing"


def test_a_mend_settles_the_rework_that_was_asked_for(runner, person, agent, review):
    key = runner.add(needsReview=True)
    runner.work(key)
    runner.verify(key)
    review(key, "rework", note="Round the total")
    person.land_commit(id=key, commit=new_hash())
    runner.verify(key)
    runner.land()
    person.update_task(id=key, status="todo", needsReview=False)
    runner.work(key)
    assert runner.verify(key) == "landing"


def test_a_commit_with_a_copied_file_goes_back_and_is_not_built_on(runner, rival):
    key = runner.add()
    rival.complete_task(**rival.claim(key), outcome="Done", artifacts=[{"kind": "commit", "uri": new_hash()}])
    assert runner.verify(key, "private", log="Take out: .env") == "todo"
    claim = rival.start_task(id=key)
    assert (claim["work"], ".env" in claim["feedback"]["text"]) == (None, True)


def test_a_trouble_that_holds_nothing_up_hides_no_later_wait(runner, person, clock, notices):
    key = runner.queue()
    runner.land("base_fails")
    person.update_task(id=key, status="dropped")
    runner.work(runner.add())
    clock.advance(minutes=21)
    runner.run_timers()
    [notice] = notices()
    assert "No runner is free" in notice


def test_a_push_that_was_refused_long_ago_causes_no_notice_for_a_new_change(runner, person, clock, notices):
    key = runner.queue()
    runner.land("refused")
    person.update_task(id=key, status="dropped")
    clock.advance(hours=1)
    runner.queue()
    runner.run_timers()
    assert notices() == []


@pytest.mark.parametrize("cause", ["moved", "was lost"])
def test_a_landing_that_keeps_starting_again_causes_one_notice(runner, clock, notices, cause):
    runner.queue()
    for _ in range(5):
        turn = runner.take_batch()  # This takes up the last, if that was never reported.
        if cause == "moved":
            runner.report(turn, "again")
        clock.advance(minutes=6)
        runner.run_timers()
    [notice] = notices()
    assert cause in notice
    runner.land()
    assert notices() == []
