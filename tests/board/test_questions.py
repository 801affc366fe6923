from claimboard.board.timers import claim_timers
from tests.support.workspace import lease_of, refused


def ask(person, agent):
    key = person.add()
    lease = agent.claim()
    return key, lease, agent.request_input(**lease, question="Publish?", options=["Yes", "No"])


def answers_in(result):
    return [answer["answer"] for answer in result["answers"]]


def test_an_answer_during_the_hold_reaches_the_run_and_leaves_it_a_full_lease(person, agent, clock):
    key, lease, asked = ask(person, agent)
    assert [question["key"] for question in agent.get_my_work()["waitingOnHuman"]] == [key]
    [item] = person.get_inbox()["items"]
    assert (item["kind"], item["questionId"]) == ("question", asked["questionId"])
    assert item["question"]["options"] == ["Yes", "No"]

    clock.advance(minutes=59)
    person.answer_question(questionId=asked["questionId"], answer="Yes")
    clock.advance(minutes=19)
    assert answers_in(agent.get_my_work()) == ["Yes"]
    assert answers_in(agent.report_progress(**lease)) == ["Yes"]
    assert agent.report_progress(**lease)["answers"] == agent.get_my_work()["answers"] == []
    assert agent.complete_task(**lease, outcome="Published")["status"] == "done"
    with refused("question_closed"):
        person.answer_question(questionId=asked["questionId"], answer="No")


def test_nothing_stretches_the_hold_and_the_question_outlives_it(workspace, person, agent, rival, clock):
    key, lease, asked = ask(person, agent)
    clock.advance(minutes=50)
    assert agent.request_input(**lease, question="Publish?") == asked
    with refused("question_open"):
        agent.request_input(**lease, question="Something else?")
    resumed = agent.start_task(id=key, resume=True)
    assert agent.report_progress(**lease_of(resumed))["leaseExpiresAt"] == asked["holdExpiresAt"]

    clock.advance(minutes=10)
    workspace.apply(claim_timers.settle, lease["runId"])
    assert (person.status(key), rival.get_my_work()["ready"]) == ("todo", [])
    with refused("blocked"):
        rival.start_task(id=key)
    person.answer_question(questionId=asked["questionId"], answer="Not yet")
    for _ in range(2):
        claim = rival.start_task()
        assert answers_in(claim) == ["Not yet"]
        rival.release_task(**lease_of(claim))
        clock.advance(minutes=5)


def test_an_answer_does_not_revive_a_hold_that_ran_out(person, agent, clock):
    _, lease, asked = ask(person, agent)
    clock.advance(minutes=60)
    person.answer_question(questionId=asked["questionId"], answer="Yes")
    with refused("lease_lost"):
        agent.report_progress(**lease)
    assert answers_in(agent.get_my_work()) == ["Yes"]


def test_once_answered_the_askers_start_task_resumes_but_only_once(person, agent, rival):
    key, old, asked = ask(person, agent)
    with refused("already_claimed"):
        agent.start_task(id=key)
    person.answer_question(questionId=asked["questionId"], answer="Yes")
    with refused("already_claimed"):
        rival.start_task(id=key)
    claim = agent.start_task(id=key)
    assert (claim["runId"], claim["answers"][0]["answer"]) == (old["runId"], "Yes")
    with refused("already_claimed"):
        agent.start_task(id=key)
    with refused("lease_lost"):
        agent.report_progress(**old)


def test_an_agent_cannot_answer_and_a_relayed_answer_means_review_even_for_a_later_run(person, agent):
    key, lease, asked = ask(person, agent)
    with refused("forbidden"):
        agent.answer_question(questionId=asked["questionId"], answer="Yes")
    agent.report_progress(**lease, relayedAnswer="They said yes")
    [question] = person.get_task(id=key)["questions"]
    assert (question["relayed"], question["answeredBy"], person.get_inbox()["items"]) == (True, agent.id, [])
    agent.release_task(**lease)
    assert agent.complete_task(**agent.claim(key), outcome="Published")["status"] == "review"


def test_a_relayed_answer_does_not_replace_a_persons(person, agent):
    _, lease, asked = ask(person, agent)
    person.answer_question(questionId=asked["questionId"], answer="No")
    assert answers_in(agent.report_progress(**lease, relayedAnswer="Yes")) == ["No"]


def test_completing_with_the_question_open_means_review(person, agent):
    key, lease, _ = ask(person, agent)
    done = agent.complete_task(**lease, outcome="Went ahead")
    assert (done["status"], person.get_inbox()["attention"]["queueSize"]) == ("review", 2)
    person.review_task(id=key, receiptId=done["receiptId"], decision="accept")
    assert person.get_inbox()["items"] == agent.get_my_work()["waitingOnHuman"] == []


def test_a_drop_ends_the_run_and_its_question(person, agent):
    key, lease, _ = ask(person, agent)
    assert person.review_task(id=key, decision="drop")["status"] == "dropped"
    with refused("lease_lost"):
        agent.report_progress(**lease)
    assert person.get_inbox()["items"] == []
    assert person.get_task(id=key)["questions"][0]["state"] == "withdrawn"
