"""What counts towards the attention limit, besides the items that test_reviews.py counts."""

import pytest

from claimboard.board.loop import receipts
from tests.support.workspace import refused

SAYS_BUILT = {"kind": "text", "contains": "built"}


def load(person):
    attention = person.get_inbox()["attention"]
    return attention["queueSize"], attention["minutes"]


@pytest.mark.parametrize(
    "fields",
    [
        {"checks": [SAYS_BUILT], "needsReview": True},
        {"checks": [{"kind": "human", "label": "Reads well"}]},
        {"checks": [{"kind": "text", "contains": "tested"}]},
    ],
)
def test_a_task_that_is_bound_for_a_person_counts_once_from_its_receipt_on(workspace, person, agent, fields):
    person.set_attention_limit(items=1)
    lease = agent.claim(person.add(reviewMinutes=7, **fields))
    assert agent.complete_task(**lease, outcome="Built")["status"] == "verifying"
    assert load(person) == (1, 7)
    with refused("attention_queue_full"):
        agent.start_task(id=person.add())
    workspace.apply(receipts.finish_checks, lease["runId"], {})
    assert load(person) == (1, 7)


def test_a_task_being_verified_counts_only_while_it_is_bound_for_a_person(person, agent):
    key = person.add(checks=[SAYS_BUILT])
    agent.complete_task(**agent.claim(key), outcome="Built")
    assert load(person) == (0, 0)
    for change, count in [
        ({"needsReview": True}, 1),
        ({"needsReview": False}, 0),
        ({"needsReview": True}, 1),
        ({"status": "todo"}, 0),
    ]:
        person.update_task(id=key, **change)
        assert load(person)[0] == count


def test_reworked_work_counts_while_it_is_verified(workspace, person, agent):
    key = person.add(checks=[SAYS_BUILT])
    lease = agent.claim(key)
    done = agent.complete_task(**lease, outcome="Nothing")
    workspace.apply(receipts.finish_checks, lease["runId"], {})
    person.review_task(id=key, receiptId=done["receiptId"], decision="rework", note="Build it")
    agent.complete_task(**agent.claim(key), outcome="Built")
    assert load(person) == (1, 4)


@pytest.mark.parametrize("checks", [[], [SAYS_BUILT]])
def test_only_a_persons_estimate_counts_for_more_than_the_default(person, agent, checks):
    own = agent.add(needsReview=True, reviewMinutes=45, checks=checks)
    theirs = person.add(needsReview=True, checks=checks)
    agent.update_task(id=theirs, reviewMinutes=45)
    for key in (own, theirs):
        agent.complete_task(**agent.claim(key), outcome="Built")
    assert load(person) == (2, 8)
    person.update_task(id=own, reviewMinutes=45)
    assert load(person) == (2, 49)


@pytest.mark.parametrize(("step", "count"), [("Ship", 1), (None, 0)])
def test_a_next_step_beside_an_open_subtask_is_bound_for_a_person(workspace, person, agent, step, count):
    key = person.add(checks=[SAYS_BUILT])
    lease = agent.claim(key)
    agent.add(parent=key)
    agent.complete_task(**lease, outcome="Built", nextStep=step)
    assert load(person)[0] == count
    workspace.apply(receipts.finish_checks, lease["runId"], {})
    assert load(person)[0] == count
