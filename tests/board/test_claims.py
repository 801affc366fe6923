from claimboard.board.timers import claim_timers
from tests.support.workspace import lease_of, refused


def test_a_task_goes_through_the_loop(person, agent):
    key = person.add("Write the guide", description="All of it")
    assert [card["key"] for card in agent.get_my_work()["ready"]] == [key]

    claim = agent.start_task()
    assert claim["task"]["description"] == "All of it"
    assert (claim["attempt"], claim["renewEverySeconds"]) == (1, 300)
    assert (claim["task"]["status"], claim["task"]["assignee"]) == ("doing", agent.id)
    work = agent.get_my_work()
    assert ([held["runId"] for held in work["holding"]], work["ready"]) == ([claim["runId"]], [])
    assert claim["leaseToken"] not in str(work) + str(agent.get_task(id=key)) + str(agent.list_events())

    agent.report_progress(**lease_of(claim), note="Half way")
    assert agent.complete_task(**lease_of(claim), outcome="Written")["status"] == "done"
    record = person.get_task(id=key)
    assert [(run["state"], run["lastNote"]) for run in record["runs"]] == [("completed", "Half way")]
    assert [receipt["outcome"] for receipt in record["receipts"]] == ["Written"]


def test_each_report_restarts_the_twenty_minutes(workspace, person, agent, clock):
    key = person.add()
    lease = agent.claim()
    for _ in range(3):
        clock.advance(1199)
        workspace.apply(claim_timers.settle, lease["runId"])
        agent.report_progress(**lease)
    clock.advance(1200)
    workspace.apply(claim_timers.settle, lease["runId"])
    record = person.get_task(id=key)
    assert (record["task"]["status"], record["task"]["assignee"]) == ("todo", None)
    assert record["runs"][0]["state"] == "stale"
    [run] = workspace.rows("SELECT token_hash FROM runs WHERE id = :id", id=lease["runId"])
    assert run.token_hash is None


def test_an_overdue_lease_is_lost_even_if_no_timer_has_noticed(person, agent, clock):
    key = person.add()
    lease = agent.claim()
    clock.advance(minutes=20)
    assert agent.get_my_work()["holding"] == []
    with refused("lease_lost"):
        agent.report_progress(**lease)
    assert person.status(key) == "todo"
    for call in (agent.release_task, lambda **lease: agent.request_input(**lease, question="Well?")):
        with refused("lease_lost"):
            call(**lease)
    with refused("lease_lost"):
        agent.start_task(id=key, leaseToken=lease["leaseToken"])


def test_a_rival_takes_an_overdue_task_and_learns_what_was_left(person, agent, rival, clock):
    key = person.add()
    for take in ({"id": key}, {}):
        lease = agent.claim(key)
        agent.report_progress(**lease, note="On branch wip")
        clock.advance(minutes=20)
        claim = rival.start_task(**take)
        earlier = claim["earlierRuns"][-1]
        assert (earlier["state"], earlier["lastNote"]) == ("stale", "On branch wip")
        rival.release_task(**lease_of(claim), reason="Needs a GPU")
    claim = agent.start_task()
    assert (claim["attempt"], claim["earlierRuns"][-1]["reason"]) == (5, "Needs a GPU")


def test_the_expiry_stands_when_the_claim_is_then_refused(person, agent, rival, clock):
    key = person.add()
    agent.claim()
    person.update_task(id=key, dependsOn=[person.add()])
    clock.advance(minutes=20)
    with refused("blocked"):
        rival.start_task(id=key)
    assert person.status(key) == "todo"


def test_a_rival_is_told_who_holds_the_task(person, agent, rival, clock):
    key = person.add()
    agent.claim()
    clock.advance(42)
    with refused("already_claimed") as refusal:
        rival.start_task(id=key, resume=True)
    assert (refusal["holder"]["name"], refusal["lastHeartbeatAgeSeconds"]) == ("agent", 42)
    assert refusal["heldByYou"] is False
    with refused("already_claimed") as refusal:
        agent.start_task(id=key)
    assert refusal["heldByYou"] is True


def test_the_token_and_not_the_agent_holds_the_run(person, agent, rival):
    key = person.add()
    lease = agent.claim()
    with refused("lease_lost"):
        agent.report_progress(**lease | {"leaseToken": "guess"})
    assert rival.report_progress(**lease)["leaseExpiresAt"]
    for named in ({"id": key}, {}):
        assert lease_of(agent.start_task(**named, leaseToken=lease["leaseToken"])) == lease


def test_resuming_waits_for_half_a_lease_of_silence_and_ends_the_old_token(person, agent, clock):
    key = person.add()
    old = agent.claim()
    clock.advance(500)
    with refused("already_claimed") as refusal:
        agent.start_task(id=key, resume=True)
    assert refusal["retryAfterSeconds"] == 100
    clock.advance(100)
    new = agent.start_task(id=key, resume=True)
    assert (new["runId"], new["attempt"]) == (old["runId"], 1)
    with refused("lease_lost"):
        agent.report_progress(**old)
    with refused("already_claimed"):
        agent.start_task(id=key, resume=True)
    assert agent.complete_task(**lease_of(new), outcome="Done")["status"] == "done"


def test_an_agent_that_lost_its_token_is_told_to_work_on_and_when_to_resume(person, agent, clock):
    key = person.add()
    agent.claim()
    clock.advance(100)
    for resume in (False, True):
        with refused("already_claimed") as refusal:
            agent.start_task(id=key, resume=resume)
        assert refusal["retryAfterSeconds"] == 500
        assert "stands for 1100 s more, so work on. In 500 s and no sooner, call" in refusal["hint"]
    clock.advance(500)
    with refused("already_claimed") as refusal:
        agent.start_task(id=key)
    assert ("Now call start_task" in refusal["hint"], "retryAfterSeconds" in refusal) == (True, False)


def test_the_other_refusals_say_why(person, agent, rival):
    with refused("nothing_ready"):
        agent.start_task()
    first = person.add(status="backlog")
    with refused("not_claimable") as refusal:
        agent.start_task(id=first)
    assert refusal["status"] == "backlog"
    with refused("blocked") as refusal:
        agent.start_task(id=person.add(dependsOn=[first]))
    assert [blocker["key"] for blocker in refusal["blockers"]] == [first]
    reserved = person.add(reservedFor=rival.id)
    with refused("not_claimable"):
        agent.start_task(id=reserved)
    with refused("nothing_ready"):
        agent.start_task()
    assert rival.start_task()["task"]["key"] == reserved


def test_a_task_id_beside_the_run_id_must_agree(person, agent):
    key, other = person.add(), person.add()
    lease = agent.claim(key)
    with refused("invalid_argument") as refusal:
        agent.report_progress(**lease, id=other)
    assert refusal["field"] == "id"
    assert agent.release_task(**lease, id=key.lower())["status"] == "todo"


def test_five_failed_runs_in_a_row_make_a_task_stuck(workspace, person, agent, clock):
    key = person.add()
    for _ in range(4):
        assert agent.release_task(**agent.claim(key))["status"] == "todo"
    lease = agent.claim(key)
    clock.advance(minutes=20)
    workspace.apply(claim_timers.settle, lease["runId"])
    assert person.status(key) == "review"
    assert [(item["kind"], item["key"]) for item in person.get_inbox()["items"]] == [("stuck", key)]

    person.review_task(id=key, decision="rework", note="Use the other API")
    assert agent.release_task(**agent.claim())["status"] == "todo"


def test_new_comments_reach_the_holder_once(person, agent):
    key = person.add()
    person.update_task(id=key, comment="Before")
    claim = agent.start_task()
    person.update_task(id=key, comment="During")
    assert [comment["text"] for comment in claim["comments"]] == ["Before"]
    assert [comment["text"] for comment in agent.report_progress(**lease_of(claim))["comments"]] == ["During"]
    assert agent.report_progress(**lease_of(claim))["comments"] == []


def test_a_person_takes_a_task_back_works_on_it_and_finishes_it(person, agent):
    key = person.add()
    lease = agent.claim()
    assert person.update_task(id=key, status="todo")["task"]["assignee"] is None
    with refused("lease_lost"):
        agent.report_progress(**lease)
    assert person.update_task(id=key, status="doing")["task"]["assignee"] == person.id
    with refused("already_claimed"):
        agent.start_task(id=key)
    assert person.update_task(id=key, status="done")["task"]["status"] == "done"
