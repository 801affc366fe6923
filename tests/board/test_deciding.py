"""A decision lands on what the person saw, does what it says, and a drop can be undone."""

import pytest

from claimboard.board.loop import receipts
from claimboard.board.planning import showing
from claimboard.board.timers import claim_timers
from tests.support.scene import ask, ask_and_finish, delegate, finish, get_stuck
from tests.support.workspace import refused


def waiting(person, **tab):
    return [(item["kind"], item["key"]) for item in person.get_inbox(**tab)["items"]]


def first_item(person):
    item = person.get_inbox()["items"][0]
    return {"id": item["key"], "itemId": item["itemId"]}


def stamp(workspace, key):
    id = workspace.person.get_task(id=key)["task"]["id"]
    return workspace.apply(showing.stamps, [id])[id]


def test_a_decision_on_an_answered_question_leaves_the_receipt_alone(workspace, person, agent):
    key = person.add(needsReview=True)
    lease = agent.claim(key)
    asked = agent.request_input(**lease, question="Which one?")
    seen = first_item(person)
    with refused("invalid_argument"):
        person.review_task(**seen, decision="accept")
    person.answer_question(questionId=asked["questionId"], answer="This")
    agent.complete_task(**lease, outcome="Built")
    for decision in ("drop", "later", "accept", "rework"):
        with refused("stale_review"):
            person.review_task(**seen, decision=decision, note="No")
    with refused("stale_review"):
        person.review_task(**first_item(person) | {"id": finish(workspace)}, decision="drop")
    assert person.review_task(**first_item(person), decision="accept")["status"] == "done"


def test_a_decision_on_a_stuck_task_does_not_reach_its_next_time(workspace, person, agent):
    key = get_stuck(workspace)
    seen = first_item(person)
    person.review_task(**seen, decision="rework", note="Again")
    for _ in range(5):
        agent.release_task(**agent.claim(key))
    for decision in ("drop", "later", "accept", "rework"):
        with refused("stale_review"):
            person.review_task(**seen, decision=decision, note="No")
    assert waiting(person) == [("stuck", key)]


def test_a_question_and_a_review_of_one_task_are_decided_apart(workspace, person):
    key = ask_and_finish(workspace)
    question, review = person.get_inbox()["items"]
    with refused("stale_review"):
        person.review_task(id=key, itemId=question["itemId"], decision="drop")
    person.review_task(id=key, receiptId=review["receiptId"], decision="later")
    assert waiting(person) == [("question", key)]
    person.review_task(id=key, itemId=question["itemId"], decision="later")
    assert waiting(person, later=True) == [("question", key), ("review", key)]


@pytest.mark.parametrize("meanwhile", ["a newer run", "a question", "another person"])
def test_a_move_is_refused_if_it_would_end_what_the_page_did_not_show(workspace, person, agent, meanwhile):
    key = person.add()
    lease = agent.claim(key)
    seen = stamp(workspace, key)
    if meanwhile == "a newer run":
        agent.release_task(**lease)
        agent.claim(key)
    elif meanwhile == "a question":
        agent.request_input(**lease, question="Which one?")
    else:
        workspace.member("person", "colleague").update_task(id=key, status="doing")
    for status in ("doing", "done", "dropped"):
        with refused("stale_review"):
            person.move_task(id=key, seen=seen, status=status)
    assert person.move_task(id=key, seen=stamp(workspace, key), status="done")["status"] == "done"


def test_an_old_notice_of_a_spent_budget_revives_no_cancelled_tree(workspace, person, agent, rival):
    tree = person.get_thread(threadId=delegate(workspace, agent, rival))["treeId"]
    with refused("budget_exhausted"):
        for _ in range(25):
            agent.agent_trigger(recipient=rival.id, task="More")
    seen = {"treeId": tree, "noticeId": person.get_inbox()["items"][0]["noticeId"]}
    person.cancel_tree(**seen)
    with refused("stale_review"):
        person.add_budget(**seen, runs=2)
    assert person.add_budget(treeId=tree, runs=2)["budgetLeft"] == 2


def test_taking_a_task_back_gives_it_to_the_person(person, agent, rival):
    key = person.add("Paint")
    lease = agent.claim(key)
    rival.update_task(id=key, status="doing")
    assert person.update_task(id=key, title="Paint", status="doing")["task"]["assignee"] == agent.id
    task = person.update_task(id=key, status="doing")["task"]
    assert (task["status"], task["assignee"]) == ("doing", person.id)
    with refused("lease_lost") as refusal:
        agent.report_progress(**lease)
    assert "owner took the task" in refusal["message"]
    with refused("nothing_ready"):
        agent.start_task()
    assert person.get_board_state()["counts"]["doing"] == 1


def test_done_credits_whoever_handed_the_work_in_or_else_the_person(workspace, person, agent):
    untouched, running, colleagues = person.add(), person.add(), person.add()
    agent.claim(running)
    workspace.member("person", "colleague").update_task(id=colleagues, status="doing")
    stuck = get_stuck(workspace)
    person.review_task(id=stuck, decision="accept")
    for key in (untouched, running, colleagues, stuck):
        assert person.update_task(id=key, status="done")["task"]["assignee"] == person.id
    assert person.update_task(id=finish(workspace), status="done")["task"]["assignee"] == agent.id


def test_work_whose_step_was_not_taken_keeps_its_author(workspace, person, agent, clock):
    key = finish(workspace, nextStep="Ship")
    person.review_task(**first_item(person), decision="accept")
    clock.advance(hours=72)
    workspace.apply(claim_timers.settle, person.get_task(id=key)["runs"][0]["runId"])
    task = person.get_task(id=key)["task"]
    assert (task["status"], task["assignee"]) == ("done", agent.id)


def propose(workspace):
    key = workspace.person.add()
    workspace.agent.complete_task(**workspace.agent.claim(key), outcome="Built", nextStep="Ship")
    return key


@pytest.mark.parametrize(
    ("arrange", "status"),
    [(finish, "review"), (get_stuck, "review"), (ask, "todo"), (ask_and_finish, "review"), (propose, "done")],
)
def test_restoring_brings_back_what_was_waiting(workspace, person, rival, arrange, status):
    def items():
        fields = ("kind", "text", "receiptId", "questionId")
        return [[item[name] for name in fields] for item in person.get_inbox()["items"]]

    key = arrange(workspace)
    person.add(dependsOn=[key], status="backlog")
    before, seen = items(), first_item(person)
    for _ in range(2):
        person.update_task(id=key, status="dropped")
        assert waiting(person) == [("notice", key)]
        assert person.update_task(id=key, status="todo")["task"]["status"] == status
        assert items() == before
    with refused("nothing_ready"):
        rival.start_task()
    with refused("stale_review"):
        person.review_task(**seen, decision="drop")


@pytest.mark.parametrize("begun", [False, True])
def test_work_with_an_approved_step_is_restored_to_review_and_not_done_again(
    workspace, person, agent, rival, begun
):
    key = finish(workspace, nextStep="Pay 5")
    person.review_task(**first_item(person), decision="accept")
    if begun:
        rival.claim(key)
    for status in ("dropped", "todo"):
        task = person.update_task(id=key, status=status)["task"]
    assert (task["status"], task["assignee"]) == ("review", agent.id)
    [item] = person.get_inbox()["items"]
    assert ("half done" in item["text"]) == begun
    approval = person.review_task(**first_item(person), decision="accept")["approval"]
    assert (approval["step"], approval["mayBeHalfDone"]) == ("Pay 5", begun)


def test_the_answer_to_a_restored_question_reaches_the_next_run(workspace, person, rival):
    key = ask(workspace)
    for status in ("dropped", "todo"):
        person.update_task(id=key, status=status)
    person.answer_question(questionId=person.get_inbox()["items"][0]["questionId"], answer="That")
    assert [each["answer"] for each in rival.start_task()["answers"]] == ["That"]


def test_work_that_was_dropped_during_its_checks_comes_back_for_review(workspace, person, agent):
    key = person.add(checks=[{"kind": "text", "contains": "Built"}])
    lease = agent.claim(key)
    done = agent.complete_task(**lease, outcome="Built")
    for status in ("dropped", "todo"):
        person.update_task(id=key, status=status)
    workspace.apply(receipts.finish_checks, lease["runId"], {})
    [item] = person.get_inbox()["items"]
    assert (item["receiptId"], item["receipt"]["checks"][0]["result"]) == (done["receiptId"], "passed")


def test_restoring_brings_back_nothing_that_was_settled_before_the_drop(workspace, person):
    reworked = finish(workspace)
    person.review_task(**first_item(person), decision="rework", note="Again")
    declined = propose(workspace)
    person.review_task(**first_item(person), decision="drop")
    closed = ask(workspace)
    person.update_task(id=closed, status="done")
    for key in (reworked, declined, closed):
        person.update_task(id=key, status="dropped")
        assert person.update_task(id=key, status="todo")["task"]["status"] == "todo"
    assert waiting(person) == []


def test_restoring_withdraws_the_notices_of_that_drop_alone(person, agent):
    dropped, other = agent.add(), agent.add()
    for key in (dropped, other):
        person.add(dependsOn=[agent.add(dependsOn=[key])])
        agent.update_task(id=key, status="dropped")
    texts = [item["text"] for item in person.get_inbox()["items"]]
    assert len(texts) == 4
    person.update_task(id=dropped, status="todo")
    assert [item["text"] for item in person.get_inbox()["items"]] == texts[2:]
