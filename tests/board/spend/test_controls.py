"""Spend limits and pauses."""

import pytest

from tests.support.delegation import notices
from tests.support.landing import PretendRunner
from tests.support.workspace import holder_of, lease_of, refused


def state(person, agent):
    return next(each["state"] for each in person.agent_list()["agents"] if each["id"] == agent.id)


def next_turn(agent, **arguments):
    return agent.next_turn(**{"runnerId": "laptop-1", "tasks": True} | arguments)["turn"]


@pytest.fixture(params=["workspace", "project", "agent"])
def scope(request, agent):
    return {"workspace": {}, "project": {"project": "shop"}, "agent": {"agentId": agent.id}}[request.param]


def test_a_days_limit_stops_claims_with_one_notice_until_the_day_ends(person, agent, clock, scope):
    clock.advance(86_400 - clock.now % 86_400)
    first, second, third = (person.add(project="shop") for _ in range(3))
    person.set_spend_limit(**scope, usdPerDay=1)
    leases = [agent.claim(first), agent.claim(second)]
    for lease in leases:
        agent.report_usage(**lease, costUsd=1)
        assert agent.complete_task(**lease, outcome="Done")["status"] == "done"
    for named in (None, third):
        with refused("spend_limit") as refusal:
            agent.start_task(id=named)
    assert refusal["retryAfterSeconds"] == 86_400
    assert next_turn(agent, project="shop") is None
    assert len(notices(person)) == 1
    assert state(person, agent) == person.list_runners()["runners"][0]["state"] == "over_budget"

    person.set_spend_limit(**scope, usdPerDay=5)
    assert notices(person) == []
    person.set_spend_limit(**scope, usdPerDay=2)
    assert next_turn(agent) is None
    clock.advance(hours=24)
    assert next_turn(agent)["claim"]["task"]["key"] == third


def test_a_stopped_project_is_passed_over_and_the_rest_keep_their_order(person, agent, rival):
    fields = [("shop", "urgent"), ("blog", "low"), (None, "normal"), ("docs", "high")]
    shop, *others = (person.add(project=project, priority=priority) for project, priority in fields)
    person.pause_work(project="shop")
    person.pause_work(agentId=rival.name)
    assert [task["key"] for task in agent.get_my_work()["ready"]] == others[::-1]
    assert not rival.get_my_work()["canStart"]
    assert [agent.start_task()["task"]["key"] for _ in others] == others[::-1]
    with refused("paused"):
        agent.start_task()
    person.resume_work(project="shop")
    assert agent.start_task()["task"]["key"] == shop
    assert [each["agentId"] for each in person.list_controls()["controls"]] == [rival.id]


def test_a_pause_holds_back_tasks_mail_and_landing(workspace, person, agent, clock, scope):
    runner = PretendRunner(workspace)
    runner.work(verifying := runner.add())
    runner.add()
    person.send_message(recipient=agent.id, text="Hello")
    person.pause_work(**scope)
    assert next_turn(agent, repository="shop") is None
    for arguments in ({}, {"id": verifying, "repository": "shop", "verify": True}):
        with refused("paused"):
            agent.start_turn(**arguments)
    [shown] = person.list_runners()["runners"]
    assert (shown["machine"], shown["state"]) == ("laptop", "paused")
    if "agentId" not in scope:
        clock.advance(hours=8)
        runner.run_timers()
    person.resume_work(**scope)
    runner.run_timers()
    assert notices(person) == []
    running = []
    for kind in ("verify", "request", "task"):
        turn = next_turn(agent, repository="shop", running=running)
        assert turn["kind"] == kind
        running.append(turn["turnId"])
    assert [turn["kind"] for turn in person.list_runners()["runners"][0]["turns"]] == [
        "verify",
        "request",
        "task",
    ]


def test_pausing_now_stops_turns_and_blames_nobody(workspace, person, agent):
    runner = PretendRunner(workspace)
    thread = person.send_message(recipient=agent.id, text="Hello")["threadId"]
    mail, task = next_turn(agent), runner.start(key := runner.add())
    assert person.pause_work(now=True)["stoppedTurns"] == 2
    assert {agent.renew_turn(turnId=turn["turnId"])["stop"] for turn in (mail, task)} == {"paused"}
    agent.end_turn(turnId=task["turnId"], ending="stopped", work=(work := runner.pushed(task)))
    assert (person.status(key), person.get_thread(threadId=thread)["state"]) == ("todo", "queued")
    person.resume_work()
    assert agent.start_task()["work"] == work
    assert next_turn(agent)["attempt"] == 1


def test_verifying_and_landing_pass_a_spend_limit(workspace, person, agent):
    runner = PretendRunner(workspace)
    person.set_spend_limit(usdPerDay=1, usdPerTask=1)
    turn = runner.start(key := runner.add())
    agent.complete_task(**lease_of(turn["claim"]), outcome="Done")
    agent.report_usage(turnId=turn["turnId"], costUsd=3)
    agent.end_turn(turnId=turn["turnId"], ending="finished", work=runner.pushed(turn))
    runner.report_verification(runner.next())
    runner.land(conflicting=[key])
    person.set_spend_limit(usdPerDay=None)
    with refused("nothing_ready"):
        agent.start_task()
    assert person.status(key) == "review", "it came back, and may cost no more"


def test_a_task_at_its_limit_is_stuck_with_its_work_until_a_person_allows_more(workspace, person, agent):
    runner = PretendRunner(workspace)
    person.set_spend_limit(usdPerTask=5)
    person.set_spend_limit(project="shop", usdPerTask=2)
    turn = runner.start(key := runner.add())
    assert turn["claim"]["budgetUsd"] == 2
    assert agent.report_usage(turnId=turn["turnId"], costUsd=1.99)["status"] == "doing"
    assert agent.report_usage(turnId=turn["turnId"], costUsd=2.5)["status"] == "review"
    assert agent.renew_turn(turnId=turn["turnId"])["stop"] == "spend_limit"
    agent.end_turn(turnId=turn["turnId"], ending="stopped", work=(work := runner.pushed(turn)))
    [item] = person.get_inbox()["items"]
    assert (item["kind"], "$2.50" in item["text"]) == ("stuck", True)

    person.review_task(id=key, decision="rework", note="Go on")
    claim = runner.start(key)["claim"]
    assert (claim["work"], claim["budgetUsd"]) == (work, 2)


def test_a_runner_says_why_it_is_idle(person, agent):
    def idle():
        assert next_turn(agent) is None
        return person.list_runners()["runners"][0]

    assert idle()["state"] == "nothing_ready"
    person.set_attention_limit(items=1)
    agent.complete_task(**agent.claim(person.add(needsReview=True)), outcome="Done")
    assert idle()["state"] == "inbox_full"
    person.send_message(recipient=agent.id, text="Hello")
    agent.end_turn(turnId=next_turn(agent)["turnId"], ending="postponed")
    waiting = idle()
    assert (waiting["state"], bool(waiting["until"])) == ("waiting", True)


def test_a_slip_in_a_scope_is_refused(person, agent):
    person.add(project="shop")
    with refused("not_found") as refusal:
        person.pause_work(project="Shop")
    assert "shop" in refusal["hint"]
    for scope in ({"project": "shop", "agentId": agent.id}, {"agentId": person.id}):
        with refused("invalid_argument"):
            person.pause_work(**scope)
    assert person.list_controls()["controls"] == []


def delegate(board, person, agent, rival, requests):
    turn = agent.start_turn(id=person.add(project="shop"))
    for _ in range(requests):
        holder_of(board, turn["token"]).agent_trigger(recipient=rival.id, task="Help")
    return turn


def test_delegated_work_stops_with_its_project(board, person, agent, rival):
    delegate(board, person, agent, rival, requests=2)
    person.send_message(recipient=rival.id, text="Something else")
    first = next_turn(rival)
    person.set_spend_limit(project="shop", usdPerDay=1)
    rival.report_usage(turnId=first["turnId"], costUsd=1)
    other = next_turn(rival, runnerId="laptop-2")
    assert other["messages"][0]["text"] == "Something else"
    assert next_turn(rival, runnerId="laptop-3") is None
    person.set_spend_limit(project="shop", usdPerDay=None)
    assert next_turn(rival, runnerId="laptop-3")["messages"][0]["text"] == "Help"
    assert person.pause_work(project="shop", now=True)["stoppedTurns"] == 3
    assert rival.renew_turn(turnId=other["turnId"])["stop"] is None


def test_delegated_work_takes_a_task_to_its_limit_and_stops_there(board, person, agent, rival):
    person.set_spend_limit(usdPerTask=2)
    person.set_spend_limit(agentId=rival.id, usdPerTask=1)
    turn = delegate(board, person, agent, rival, requests=2)
    helping = next_turn(rival)["turnId"]
    assert rival.report_usage(turnId=helping, costUsd=1)["status"] == "doing", "its holder's limit counts"
    assert rival.report_usage(turnId=helping, costUsd=2)["status"] == "review"
    assert agent.renew_turn(turnId=turn["turnId"])["stop"] == "spend_limit"
    rival.end_turn(turnId=helping, ending="finished", output="Helped")
    assert next_turn(rival) is next_turn(agent) is None
    person.update_task(id="T-1", comment=f"@{rival.name} why so dear?")
    assert "why so dear?" in next_turn(rival)["messages"][0]["text"]
    person.review_task(id="T-1", decision="rework", note="Go on")
    assert next_turn(rival, runnerId="laptop-2")["messages"][0]["text"] == "Help"


def answered(person, agent):
    """A run that waits for its runner's next turn."""
    turn = agent.start_turn(id=(key := person.add()))
    asked = agent.request_input(**lease_of(turn["claim"]), question="Well?")
    agent.report_usage(turnId=turn["turnId"], costUsd=2)
    agent.end_turn(turnId=turn["turnId"], ending="finished")
    person.answer_question(questionId=asked["questionId"], answer="Yes")
    return key


def test_an_answer_starts_no_turn_past_a_tasks_limit(person, agent):
    key = answered(person, agent)
    person.set_spend_limit(usdPerTask=1)
    assert (next_turn(agent), person.status(key)) == (None, "review")


def test_a_run_that_a_pause_kept_from_its_runner_is_no_failure(person, agent, clock):
    key = answered(person, agent)
    person.pause_work()
    clock.advance(hours=1)
    with refused("paused"):
        agent.start_task(id=key)
    assert person.get_summary()["failed"] == []
    person.resume_work()
    assert next_turn(agent)["claim"]["answers"][0]["answer"] == "Yes"


def test_only_a_person_moves_a_task_out_from_under_a_control(person, agent):
    key = agent.add(project="blog")
    person.set_spend_limit(usdPerDay=1)
    agent.update_task(id=key, project="shop")
    person.pause_work(project="shop")
    for edit in ({"project": "blog"}, {"clear": ["project"]}):
        with refused("forbidden"):
            agent.update_task(id=key, **edit)
    person.update_task(id=key, project="blog")
    assert agent.start_task()["task"]["key"] == key
