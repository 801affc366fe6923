"""A next step on a task that needs no review, and what complete_task tells the agent."""

import pytest

from claimboard.board.loop import receipts
from tests.support.workspace import refused

STEP = "Deploy v2 to production"
SAYS_BUILT = {"kind": "text", "contains": "built"}


def propose(person, agent):
    """The arguments that name the proposal to review_task."""
    key = person.add()
    done = agent.complete_task(**agent.claim(key), outcome="Built", nextStep=STEP)
    return {"id": key, "receiptId": done["receiptId"]}


def kinds(person, **which):
    return [item["kind"] for item in person.get_inbox(**which)["items"]]


def test_a_proposal_reaches_people_and_holds_nothing_up(person, agent):
    person.set_attention_limit(items=1)
    proposal = propose(person, agent)
    inbox = person.get_inbox()
    [item] = inbox["items"]
    assert (item["kind"], item["receiptId"], item["receipt"]["nextStep"]) == (
        "proposal",
        proposal["receiptId"],
        STEP,
    )
    assert (inbox["attention"]["queueSize"], inbox["attention"]["minutes"]) == (0, 0)
    assert (person.status(proposal["id"]), agent.get_my_work()["approvals"]) == ("done", [])
    assert agent.start_task(id=person.add(dependsOn=[proposal["id"]]))["approval"] is None


def test_accepting_a_proposal_approves_its_step_once(person, agent):
    proposal = propose(person, agent)
    with refused("forbidden"):
        agent.review_task(**proposal, decision="accept")
    with refused("invalid_argument"):
        person.review_task(id=proposal["id"], decision="accept")
    assert person.review_task(**proposal, decision="accept")["status"] == "todo"
    with refused("stale_review"):
        person.review_task(**proposal, decision="accept")
    claim = agent.start_task()
    assert (claim["approval"]["step"], kinds(person)) == (STEP, [])


@pytest.mark.parametrize("how", [{"decision": "accept", "approveNextStep": False}, {"decision": "drop"}])
def test_declining_a_proposal_leaves_the_task_done(person, agent, how):
    proposal = propose(person, agent)
    declined = person.review_task(**proposal, **how)
    assert (declined["status"], declined["approval"], kinds(person)) == ("done", None, [])
    last = person.get_task(id=proposal["id"])["history"][-1]
    assert (last["type"], last["data"]["decision"]) == ("task.reviewed", "decline")


def test_a_proposal_can_be_put_off_and_sent_back(person, agent):
    proposal = propose(person, agent)
    person.review_task(id=proposal["id"], decision="later")
    assert (kinds(person), kinds(person, later=True)) == ([], ["proposal"])
    person.review_task(**proposal, decision="rework", note="Try staging first")
    claim = agent.start_task()
    assert (claim["reworkNote"], claim["approval"]) == ("Try staging first", None)
    assert kinds(person, later=True) == []


@pytest.mark.parametrize("status", ["todo", "backlog", "doing", "dropped"])
def test_a_proposal_ends_when_its_task_is_moved(person, agent, status):
    proposal = propose(person, agent)
    person.update_task(id=proposal["id"], status=status)
    assert kinds(person) == []
    with refused("stale_review"):
        person.review_task(**proposal, decision="accept")


def test_proposals_come_after_what_holds_agents_up_and_before_notices(person, agent):
    dropped = person.add()
    person.add(dependsOn=[dropped])
    person.update_task(id=dropped, status="dropped")
    propose(person, agent)
    agent.complete_task(**agent.claim(person.add(needsReview=True)), outcome="Built")
    assert kinds(person) == ["review", "proposal", "notice"]
    assert kinds(person, cursor=person.get_inbox(limit=2)["nextCursor"]) == ["notice"]


@pytest.mark.parametrize(
    ("fields", "status", "told", "kind"),
    [
        ({}, "done", "as a proposal", "proposal"),
        ({"needsReview": True}, "review", "with the review", "review"),
        ({"checks": [SAYS_BUILT]}, "verifying", "once the checks have run", "proposal"),
        ({"checks": [SAYS_BUILT], "needsReview": True}, "verifying", "once the checks have run", "review"),
    ],
)
def test_the_answer_says_where_the_step_went(workspace, person, agent, fields, status, told, kind):
    lease = agent.claim(person.add(**fields))
    done = agent.complete_task(**lease, outcome="Built", nextStep=STEP)
    assert (done["status"], told in done["hint"]) == (status, True)
    assert agent.complete_task(**lease, outcome="Built", nextStep=STEP) == done
    workspace.apply(receipts.finish_checks, lease["runId"], {})
    assert kinds(person) == [kind]


def test_the_answer_says_what_the_receipt_plainly_lacks(person, agent):
    wants_a_file = {"kind": "artifact", "artifactKind": "file"}
    others = [{"kind": "human", "label": "Reads well"}, {"kind": "http", "url": "https://example.com"}]
    key = person.add(checks=[SAYS_BUILT, wants_a_file, *others])
    done = agent.complete_task(**agent.claim(key), outcome="Built")
    assert done["failedChecks"] == ["The receipt has an artifact of kind file"]
    assert "lacks" in done["hint"]
    assert done["failedChecks"][0] in done["hint"]

    key = person.add(checks=[SAYS_BUILT, wants_a_file])
    done = agent.complete_task(**agent.claim(key), outcome="Built", artifacts=[{"kind": "file", "uri": "a"}])
    assert (done["failedChecks"], "lacks" in done["hint"]) == ([], False)


def test_a_repeat_after_the_approval_speaks_of_no_subtasks(person, agent):
    key = person.add()
    receipt = agent.claim(key) | {"outcome": "Built", "nextStep": STEP}
    person.review_task(id=key, receiptId=agent.complete_task(**receipt)["receiptId"], decision="accept")
    assert agent.complete_task(**receipt)["hint"] == "The task is now todo."
