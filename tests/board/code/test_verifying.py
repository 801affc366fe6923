"""From a turn's work to a verified change."""

import pytest

from claimboard.board.timers.backstops import BACKSTOPS
from tests.support.landing import new_hash
from tests.support.workspace import holder_of, lease_of, refused


def receipt(person, key):
    return person.get_task(id=key)["receipts"][-1]


def why(person, key):
    return next(item["text"] for item in person.get_inbox()["items"] if item["key"] == key)


def sweep(workspace, kind):
    [backstop] = [each for each in BACKSTOPS if each.kind == kind]
    for row in workspace.rows(f"SELECT * FROM ({backstop.deadlines}) d WHERE workspace_id = :workspace"):
        if workspace.apply(backstop.is_overdue, row.id):
            workspace.apply(backstop.settle, row.id)


def test_a_completion_within_the_turn_waits_for_the_commit_that_the_turn_leaves(runner, person, agent):
    key = runner.add()
    turn = runner.start(key)
    named = [{"kind": "commit", "uri": new_hash()}]
    assert (
        agent.complete_task(**lease_of(turn["claim"]), outcome="Done", artifacts=named)["status"]
        == "verifying"
    )
    assert runner.next(running=[turn["turnId"]]) is None

    work = runner.pushed(turn)
    agent.end_turn(turnId=turn["turnId"], ending="crashed", work=work)
    job = runner.next()
    assert (job["kind"], job["token"], job["verification"]["commit"]) == ("verify", "", work["head"])
    assert runner.report_verification(job, "flaky", log="1 passed") == "landing"
    assert runner.report_verification(job, "failed") == "landing", "a repeat changes nothing"

    shown = receipt(person, key)
    [check] = shown["checks"]
    assert (check["kind"], check["result"], check["log"], check["flaky"]) == (
        "verify",
        "passed",
        "1 passed",
        True,
    )
    assert (
        shown["change"] | work | {"base": runner.tip, "files": ["a.py"], "landedAs": None} == shown["change"]
    )
    assert person.get_diff(id=key)["patch"] == "+a"
    assert len(person.get_task(id=key)["runs"]) == 1


def test_a_failure_goes_back_to_agents_past_the_attention_limit_and_the_fifth_to_a_person(
    runner, person, agent, review
):
    key, full = runner.add(), person.add(needsReview=True)
    work = runner.work(key)
    agent.complete_task(**agent.claim(full), outcome="Done")
    person.set_attention_limit(items=1)
    for _ in range(4):
        assert runner.verify(key, "failed", log="SyntaxError") == "todo"
        assert len(person.get_inbox()["items"]) == 1
        turn = runner.next(tasks=True)
        assert turn["claim"]["work"] == work
        assert turn["claim"]["feedback"]["kind"] == "verify"
        assert "SyntaxError" in turn["claim"]["feedback"]["text"]
        agent.end_turn(turnId=turn["turnId"], ending="finished", work=(work := runner.pushed(turn)))
    assert runner.verify(key, "failed") == "review"
    assert "came back 5 times" in why(person, key)
    with refused("cannot_land"):
        review(key)

    review(key, "rework", note="Try again")
    runner.work(key)
    assert runner.verify(key, "failed") == "todo", "a person resets the count"


@pytest.mark.parametrize(
    ("found", "reason"),
    [
        ({"reviewAll": True}, "reviews every change"),
        ({"reviewPaths": ["claimboard.toml"]}, "changes claimboard.toml"),
        ({"holds": ["T-9"]}, "holds commits of T-9"),
    ],
)
def test_a_change_that_needs_a_person_lands_once_it_is_accepted(runner, person, review, found, reason):
    key = runner.add()
    runner.work(key)
    assert runner.verify(key, **found) == "review"
    assert reason in why(person, key)
    assert runner.take_batch() is None
    assert review(key)["status"] == "landing"
    assert runner.land() == "landed"
    assert person.status(key) == "done"


def test_where_every_change_is_reviewed_those_in_verifying_count_towards_the_limit(runner, person):
    first, second = runner.add(), runner.add()
    runner.work(first)
    runner.verify(first, reviewAll=True)
    runner.work(second)
    assert person.get_inbox()["attention"]["queueSize"] == 2


def test_after_a_rework_the_runner_is_told_what_the_person_saw(runner, review):
    key = runner.add(needsReview=True)
    seen = runner.work(key)
    runner.verify(key)
    review(key, "rework", note="More")
    runner.work(key)
    runner.verify(key, "failed")
    runner.work(key)
    assert runner.next()["verification"]["seen"] == {"base": runner.tip, "head": seen["head"]}


def test_no_difference_and_no_commit_go_to_a_person_unless_the_run_took_an_approved_step(
    runner, person, agent, review
):
    unchanged, chatted = runner.add(), runner.add()
    agent.end_turn(turnId=runner.start(unchanged)["turnId"], ending="finished", output="Done")
    agent.complete_task(**agent.claim(chatted), outcome="Planned", nextStep="Deploy")
    assert "does not differ" in why(person, unchanged)
    assert "names no commit" in why(person, chatted)
    assert review(unchanged)["status"] == "done"
    assert review(chatted)["status"] == "todo"
    agent.end_turn(turnId=runner.start(chatted)["turnId"], ending="finished", output="Deployed")
    assert person.status(chatted) == "done"


def test_a_commit_that_a_chat_names_is_verified_and_one_that_is_missing_is_a_failed_check(
    runner, person, rival, review
):
    found, missing = runner.add(), runner.add()
    for key in (found, missing):
        artifacts = [{"kind": "Commit", "uri": "https://forge.example/shop/commit/ABCDEF123?diff=split"}]
        assert (
            rival.complete_task(**rival.claim(key), outcome="Done", artifacts=artifacts)["status"]
            == "verifying"
        )
    job = runner.next()
    assert job["verification"]["commit"] == "abcdef123"
    with refused("invalid_argument"):
        runner.report_verification(job, head=new_hash())
    assert runner.report_verification(job, "failed") == "todo"
    assert rival.start_task(id=found)["work"]["branch"] == f"claimboard/{found}-1"

    assert runner.verify(missing, "missing") == "review"
    assert receipt(person, missing)["checks"][0]["result"] == "failed"
    with refused("cannot_land"):
        review(missing)


def test_only_a_named_agent_with_its_own_token_verifies(runner, workspace, person, agent, rival):
    key = runner.add()
    runner.work(key)
    assert rival.next_turn(runnerId="other", repository="shop")["turn"] is None
    with refused("forbidden"):
        rival.start_turn(id=key, repository="shop", verify=True)
    with refused("forbidden"):
        agent.update_project(name="shop", runners=[rival.id])

    job = runner.next()
    report = {"turnId": job["turnId"], "result": "empty"}
    with refused("not_found"):
        rival.report_verification(**report)
    with refused("forbidden"):
        holder_of(workspace.board, runner.start(runner.add())["token"]).report_verification(**report)
    person.update_project(name="shop", runners=[rival.id])
    assert agent.report_verification(**report)["outcome"] == "lease_lost"
    assert rival.next_turn(runnerId="other", repository="shop")["turn"]["kind"] == "verify"


def test_a_task_waits_for_its_last_turn_to_be_pushed(runner, person, agent, rival):
    key = runner.add()
    turn = runner.start(key)
    agent.release_task(**lease_of(turn["claim"]))
    with refused("blocked"):
        rival.start_task(id=key)
    with refused("nothing_ready"):
        rival.start_task()
    agent.end_turn(turnId=turn["turnId"], ending="finished", work=(work := runner.pushed(turn)))
    assert rival.start_task()["work"] == work


def test_a_stopped_turn_whose_runner_is_gone_holds_its_task_only_briefly(
    runner, workspace, person, agent, rival, clock
):
    key = runner.add()
    turn = runner.start(key)
    person.update_task(id=key, status="todo")
    assert agent.renew_turn(turnId=turn["turnId"])["stop"]
    sweep(workspace, "work")
    with refused("blocked"):
        rival.start_task(id=key)
    clock.advance(31)
    sweep(workspace, "work")
    assert rival.start_task(id=key)["work"] is None


def test_a_killed_runner_reports_its_work_when_it_is_back(runner, person, agent):
    resumed, completed, lost = runner.add(), runner.add(), runner.add()
    turn = runner.next(tasks=True)
    agent.report_work(turnId=turn["turnId"], work=(work := runner.pushed(turn)))
    again = runner.next(tasks=True)
    assert (again["claim"]["task"]["key"], again["claim"]["work"]) == (resumed, work)

    running = [again["turnId"]]
    turn = runner.next(tasks=True, running=running)
    agent.complete_task(**lease_of(turn["claim"]), outcome="Done")
    agent.report_work(turnId=turn["turnId"], work=runner.pushed(turn))
    assert runner.report_verification(runner.next(running=running)) == "landing" == person.status(completed)

    turn = runner.next(tasks=True, running=running)
    agent.complete_task(**lease_of(turn["claim"]), outcome="Done")
    claim = runner.next(tasks=True, running=running)["claim"]
    assert (claim["task"]["key"], claim["feedback"]["kind"]) == (lost, "lost")


def test_trouble_in_verifying_blames_nobody_and_holds_up_no_other(runner, person, agent, clock, notices):
    first, second = runner.add(), runner.add()
    runner.work(first)
    clock.advance(1)
    runner.work(second)
    agent.end_turn(turnId=runner.next()["turnId"], ending="crashed", output="Could not fetch")
    assert runner.report_verification(runner.next()) == "landing" == person.status(second)
    runner.land()
    assert runner.next() is None
    clock.advance(minutes=20)
    runner.run_timers()
    [notice] = notices()
    assert "Could not fetch" in notice
    assert runner.report_verification(runner.next()) == "landing" == person.status(first)
    assert notices() == []


def test_work_that_cannot_be_pushed_causes_one_notice(runner, agent, clock, notices):
    turn = runner.start(runner.add())
    for count in (0, 0, 1, 1):
        assert agent.renew_turn(turnId=turn["turnId"], trouble="denied")["stop"] is None
        assert len(notices()) == count
        clock.advance(minutes=10)


def test_a_claim_has_what_came_of_its_dependencies_and_every_earlier_note(runner, person, agent):
    first = runner.add("Schema")
    second = runner.add(dependsOn=[first])
    runner.work(first, outcome="Added the table")
    runner.verify(first)
    with refused("blocked"):
        agent.start_task(id=second)
    runner.land()
    lease = agent.claim(second)
    for note in ("Read the code", "Tried a cache"):
        agent.report_progress(**lease, note=note)
    agent.release_task(**lease)
    claim = agent.start_task(id=second)
    assert claim["dependencies"] == [
        {"key": first, "title": "Schema", "outcome": "Added the table", "landedAs": runner.tip}
    ]
    assert [note["text"] for note in claim["earlierNotes"]] == ["Read the code", "Tried a cache"]


def test_a_result_that_waited_on_disk_for_its_push_still_has_its_commit(runner, person, agent):
    turn = runner.start(key := runner.add())
    agent.report_work(turnId=turn["turnId"], work=(work := runner.pushed(turn)))
    agent.end_turn(turnId=turn["turnId"], ending="finished", output="Done", work=work)
    assert receipt(person, key)["change"]["head"] == work["head"]
