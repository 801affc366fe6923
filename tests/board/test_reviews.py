import pytest

from claimboard.board.basics.shapes import as_time
from claimboard.board.loop import receipts
from claimboard.board.timers import claim_timers
from tests.support.workspace import lease_of, refused

STEP = "Deploy v2 to production"


def for_review(person, agent, **fields):
    """A task in review: the arguments that name it to review_task, and its run."""
    key = person.add(needsReview=True, **fields)
    lease = agent.claim(key)
    done = agent.complete_task(**lease, outcome="Built", nextStep=STEP)
    return {"id": key, "receiptId": done["receiptId"]}, lease["runId"]


def approved(person, agent):
    review, run_id = for_review(person, agent)
    person.review_task(**review, decision="accept")
    return review["id"], run_id


def kinds(person):
    return [item["kind"] for item in person.get_inbox()["items"]]


def test_only_a_person_reviews_and_only_the_receipt_that_they_saw(person, agent):
    first, _ = for_review(person, agent)
    with refused("forbidden"):
        agent.review_task(**first, decision="accept")
    no_receipt = {"id": first["id"], "decision": "accept"}
    no_note = first | {"decision": "rework", "note": " "}
    for incomplete in (no_receipt, no_note):
        with refused("invalid_argument"):
            person.review_task(**incomplete)
    person.review_task(**first, decision="rework", note="Add tests")
    person.update_task(id=first["id"], needsReview=False)

    claim = agent.start_task()
    second = agent.complete_task(**lease_of(claim), outcome="With tests", nextStep="Something else")
    assert (claim["reworkNote"], second["status"]) == ("Add tests", "review")
    for decision in ("accept", "drop"):
        with refused("stale_review"):
            person.review_task(**first, decision=decision)
    latest = first | {"receiptId": second["receiptId"]}
    result = person.review_task(**latest, decision="accept", approveNextStep=False)
    assert (result["status"], result["approval"], kinds(person)) == ("done", None, [])


def test_an_approval_covers_its_exact_text_and_is_used_once(person, agent, rival):
    key, _ = approved(person, agent)
    assert [(one["key"], one["step"]) for one in agent.get_my_work()["approvals"]] == [(key, STEP)]
    claim = rival.start_task()
    assert (claim["approval"]["step"], claim["approval"]["approvedBy"]) == (STEP, person.id)
    assert claim["approval"]["mayBeHalfDone"] is False
    done = rival.complete_task(**lease_of(claim), outcome="Deployed")
    assert done["status"] == "review"
    person.review_task(id=key, receiptId=done["receiptId"], decision="rework", note="Tidy up")
    assert agent.start_task()["approval"] is None
    assert [one["state"] for one in person.get_task(id=key)["approvals"]] == ["used"]


@pytest.mark.parametrize("noticed_by", ["its timer", "a claim", "a claim of any task"])
def test_an_untouched_approval_lapses_after_72_hours(workspace, person, agent, clock, noticed_by):
    key, run_id = approved(person, agent)
    clock.advance(-1, hours=72)
    workspace.apply(claim_timers.settle, run_id)
    assert person.status(key) == "todo"
    clock.advance(1)
    if noticed_by == "its timer":
        workspace.apply(claim_timers.settle, run_id)
    else:
        with refused("not_claimable" if noticed_by == "a claim" else "nothing_ready"):
            agent.start_task(id=key if noticed_by == "a claim" else None)
    assert (person.status(key), kinds(person)) == ("done", ["notice"])
    assert person.get_task(id=key)["approvals"][0]["state"] == "lapsed"


def test_an_approval_survives_a_stale_run_and_then_lapses_to_review(workspace, person, agent, rival, clock):
    key, run_id = approved(person, agent)
    agent.claim()
    clock.advance(minutes=20)
    claim = rival.start_task()
    assert (claim["approval"]["step"], claim["approval"]["mayBeHalfDone"]) == (STEP, True)
    rival.release_task(**lease_of(claim))
    clock.advance(hours=72)
    workspace.apply(claim_timers.settle, run_id)
    [item] = person.get_inbox()["items"]
    assert (person.status(key), "half done" in item["text"]) == ("review", True)
    again = person.review_task(id=key, receiptId=item["receiptId"], decision="accept")
    assert again["approval"]["mayBeHalfDone"]


@pytest.mark.parametrize(("ending", "state"), [("complete_task", "used"), ("release_task", "lapsed")])
def test_expiry_waits_for_a_live_run(workspace, person, agent, clock, ending, state):
    key, run_id = approved(person, agent)
    clock.advance(-60, hours=72)
    lease = agent.claim()
    clock.advance(120)
    workspace.apply(claim_timers.settle, run_id)
    waiting = workspace.apply(claim_timers.state, run_id)
    assert (person.status(key), waiting["approved"], waiting["approval_expires_at"]) == ("doing", True, None)
    agent.call(ending, **lease, **({"outcome": "Deployed"} if ending == "complete_task" else {}))
    assert (person.status(key), person.get_task(id=key)["approvals"][0]["state"]) == ("review", state)


def test_a_drop_withdraws_the_approval(person, agent):
    key, _ = approved(person, agent)
    person.review_task(id=key, decision="drop")
    assert person.update_task(id=key, status="todo")["task"]["status"] == "review"
    person.update_task(id=key, status="todo")
    assert agent.start_task()["approval"] is None


def test_later_takes_an_item_out_of_the_inbox_and_its_count_for_a_while(person, agent, clock):
    review, _ = for_review(person, agent)
    for until, hours in ((None, 24), (as_time(clock.now + 26 * 3600).isoformat(), 2)):
        person.review_task(**review, decision="later", until=until)
        clock.advance(-1, hours=hours)
        assert (kinds(person), person.get_inbox()["attention"]["queueSize"]) == ([], 0)
        assert len(person.get_inbox(later=True)["items"]) == 1
        clock.advance(1)
        assert (kinds(person), person.get_inbox()["attention"]["queueSize"]) == (["review"], 1)


def test_the_reviewer_ticks_human_checks(workspace, person, agent):
    review, run_id = for_review(person, agent, checks=[{"kind": "human", "label": "Looks right"}])
    workspace.apply(receipts.finish_checks, run_id, {})
    with refused("invalid_argument"):
        person.review_task(**review, decision="accept", ticked=["Something else"])
    person.review_task(**review, decision="accept", ticked=["Looks right"])
    [verdict] = person.get_task(id=review["id"])["receipts"][0]["checks"]
    assert (verdict["result"], verdict["seen"]) == ("passed", "Ticked by owner.")


@pytest.mark.parametrize(("people", "minutes", "full_at"), [(1, 4, 5), (2, 4, 10), (2, 15, 3)])
def test_the_attention_limit(workspace, person, agent, clock, people, minutes, full_at):
    if people > 1:
        workspace.member("person", "colleague")
    reviews = [for_review(person, agent, reviewMinutes=minutes)[0] for _ in range(full_at)]
    key = person.add()
    clock.advance(30)
    assert agent.get_my_work()["canStart"] is False
    for named in ({"id": key}, {}):
        with refused("attention_queue_full") as refusal:
            agent.start_task(**named)
    assert (refusal["queueSize"], refusal["limit"], refusal["oldestAgeSeconds"]) == (full_at, people * 5, 30)
    assert {"report_progress", "get_my_work", "get_board_state", "search"} <= set(refusal["allowedCalls"])
    person.review_task(**reviews[0], decision="later")
    assert agent.start_task()["task"]["key"] == key


def test_approved_steps_and_work_in_hand_are_exempt_from_the_limit(workspace, person, agent):
    step, _ = approved(person, agent)
    in_hand = agent.claim(person.add())
    person.add(priority="urgent")
    with refused("forbidden"):
        workspace.member("person", "colleague").set_attention_limit(items=1)
    person.set_attention_limit(items=1)
    for_review(person, agent)

    agent.request_input(**in_hand, question="Well?")
    assert agent.start_task(leaseToken=in_hand["leaseToken"])["runId"] == in_hand["runId"]
    agent.complete_task(**in_hand, outcome="Done")
    assert agent.start_task()["task"]["key"] == step
    with refused("attention_queue_full"):
        agent.start_task()
    assert person.set_attention_limit(items=None)["limit"] == 10


def test_an_agent_cannot_drop_its_way_out_of_rework(person, agent):
    parent = person.add()
    key = agent.add(parent=parent, needsReview=True)
    done = agent.complete_task(**agent.claim(key), outcome="Built")
    person.review_task(id=key, receiptId=done["receiptId"], decision="rework", note="Add tests")
    with refused("forbidden"):
        agent.update_task(id=key, status="dropped")
    with refused("blocked"):
        agent.start_task(id=parent)


def test_a_rework_note_on_a_stuck_approved_step_is_not_overruled_by_the_hint(person, agent):
    key, _ = approved(person, agent)
    for _ in range(5):
        agent.release_task(**agent.claim(key))
    person.review_task(id=key, decision="rework", note="Use staging instead")
    hint = agent.start_task(id=key)["hint"]
    assert "follow reworkNote" in hint
    assert "half done" in hint


def test_the_hint_passes_over_an_answer_or_approval_that_cannot_be_started(person, agent):
    with_approval, _ = approved(person, agent)
    with_answer = person.add()
    lease = agent.claim(with_answer)
    asked = agent.request_input(**lease, question="Which one?")
    agent.release_task(**lease)
    person.answer_question(questionId=asked["questionId"], answer="This one")
    blocker = person.add()
    for key in (with_answer, with_approval):
        assert key in agent.get_my_work()["hint"]
        person.update_task(id=key, dependsOn=[blocker])
    work = agent.get_my_work()
    assert (len(work["answers"]), len(work["approvals"]), work["hint"]) == (1, 1, "Call start_task.")


def test_the_inbox_pages_and_a_foreign_cursor_does_not_make_it_look_empty(person, agent):
    keys = [for_review(person, agent)[0]["id"] for _ in range(2)]
    first = person.get_inbox(limit=1)
    rest = person.get_inbox(cursor=first["nextCursor"])
    assert [item["key"] for item in first["items"] + rest["items"]] == keys
    with refused("invalid_argument") as refusal:
        person.get_inbox(cursor="runs:3")
    assert refusal["field"] == "cursor"
