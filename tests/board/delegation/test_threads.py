import pytest

from claimboard.board.timers import thread_timers
from tests.support.delegation import notices, outcomes, trigger
from tests.support.workspace import Workspace, refused

TEXT = "  Look at <b>this</b>:\n\tnull 'ü' \N{ROCKET} \r\n"


def state(member, thread):
    return member.get_thread(threadId=thread)["state"]


def test_a_request_and_its_reply_travel_verbatim(agent, rival):
    sent = agent.agent_trigger(recipient=rival.id, task=TEXT)
    thread = sent["threadId"]
    assert (sent["state"], sent["depth"], sent["budgetLeft"]) == ("queued", 1, 48)

    (request,) = rival.agent_inbox()["messages"]
    assert (request["threadId"], request["kind"], request["from"]) == (thread, "request", agent.id)
    assert (request["text"], state(agent, thread)) == (TEXT, "working")
    assert "agent_reply" in request["hint"]
    assert rival.agent_reply(threadId=thread, result=TEXT * 2)["state"] == "answered"

    (reply,) = agent.agent_inbox()["messages"]
    assert (reply["threadId"], reply["kind"], reply["from"]) == (thread, "reply", rival.id)
    assert (reply["outcome"], reply["text"], reply["request"]) == ("answered", TEXT * 2, TEXT)
    assert "ack" in reply["hint"]
    assert agent.agent_thread(threadId=thread)["result"] == TEXT * 2


def test_a_message_is_new_once_and_pending_until_it_is_finished(agent, rival):
    thread = trigger(agent, rival)
    (request,) = rival.agent_inbox()["messages"]
    again = rival.agent_inbox(ack=[request["messageId"]])
    assert (again["messages"], again["pending"]) == ([], [request])
    rival.agent_reply(threadId=thread, result="Done")
    assert rival.agent_inbox()["pending"] == []

    (reply,) = agent.agent_inbox()["messages"]
    rival.agent_inbox(ack=[reply["messageId"]])
    assert agent.agent_inbox()["pending"] == [reply]
    for _ in range(2):
        assert agent.agent_inbox(ack=[reply["messageId"]])["pending"] == []
    with refused("invalid_argument"):
        agent.agent_inbox(ack=[thread])


def test_mail_comes_in_order_of_arrival_and_is_never_cut_silently(agent, rival):
    sent = [trigger(agent, rival) for _ in range(13)]
    first, second = rival.agent_inbox(), rival.agent_inbox()
    assert [message["threadId"] for message in first["messages"] + second["messages"]] == sent
    assert (len(first["messages"]), first["more"], second["more"]) == (10, True, False)
    page = rival.agent_inbox()
    rest = rival.agent_inbox(cursor=page["nextCursor"])
    assert [message["threadId"] for message in page["pending"] + rest["pending"]] == sent


def test_agents_that_never_wait_learn_of_mail_in_the_loop(person, agent, rival):
    person.add()
    trigger(agent, rival)
    work = rival.get_my_work()
    assert (work["mail"], "agent_inbox" in work["hint"]) == (1, True)
    lease = rival.claim()
    trigger(agent, rival)
    assert rival.report_progress(**lease)["mail"] == 2
    rival.agent_inbox()
    assert rival.report_progress(**lease)["mail"] == 0


def test_mail_leaves_an_idle_agents_work_within_1500_bytes(board, person, agent, rival):
    person.create_tasks(tasks=[{"title": "Long " * 100, "dueAt": "2020-01-01"}] * 9)
    trigger(agent, rival, "Long " * 1000)
    work = board.perform(rival.caller, "get_my_work", {})
    assert (work.mail, len(work.model_dump_json().encode()) <= 1500) == (1, True)


def test_only_the_recipient_replies_and_only_once(agent, rival, third):
    thread = trigger(agent, rival)
    for other in (agent, third):
        with refused("not_recipient"):
            other.agent_reply(threadId=thread, result="Mine")
    rival.agent_reply(threadId=thread, result="First")
    with refused("thread_closed"):
        rival.agent_reply(threadId=thread, result="Second")
    assert outcomes(agent) == [(thread, "answered")]
    assert agent.agent_thread(threadId=thread)["result"] == "First"


@pytest.mark.parametrize(("reply", "outcome"), [({"failed": True}, "failed"), ({"result": " \n"}, "empty")])
def test_a_failure_and_a_blank_are_outcomes(agent, rival, reply, outcome):
    thread = trigger(agent, rival)
    for unclear in ({}, {"working": True, "result": "Done"}):
        with refused("invalid_argument"):
            rival.agent_reply(threadId=thread, **unclear)
    rival.agent_reply(threadId=thread, **reply)
    assert outcomes(agent) == [(thread, outcome)]


def test_a_thread_is_for_its_parties_and_people(board, person, agent, rival, third):
    thread = trigger(agent, rival, "A secret")
    assert {member.agent_thread(threadId=thread)["text"] for member in (person, agent, rival)} == {"A secret"}
    with refused("forbidden"):
        third.agent_thread(threadId=thread)
    assert "A secret" not in str(third.list_events(limit=200))
    stranger = Workspace(board)
    with refused("not_found"):
        stranger.person.agent_thread(threadId=thread)
    with refused("unknown_recipient") as body:
        trigger(stranger.agent, rival)
    assert rival.id not in str(body["likely"])


def test_only_an_id_addresses_an_agent(person, agent, rival):
    for reference in ("rival", "@Rivla", rival.id[:-1]):
        with refused("unknown_recipient") as body:
            agent.agent_trigger(recipient=reference, task="Hello")
        assert body["likely"][0]["id"] == rival.id
    with refused("unknown_recipient"):
        trigger(agent, person)


def test_twenty_minutes_of_silence_time_out_and_a_late_reply_is_saved(workspace, agent, rival, clock):
    thread = trigger(agent, rival)
    clock.advance(hours=5)
    rival.agent_inbox()
    for _ in range(3):
        clock.advance(1199)
        workspace.apply(thread_timers.settle, thread)
        assert rival.agent_reply(threadId=thread, working=True)["state"] == "working"
    clock.advance(1200)
    for result, saved in (("Late", True), ("Later", False)):
        with refused("thread_closed") as body:
            rival.agent_reply(threadId=thread, result=result)
        assert (body["state"], body["resultSaved"]) == ("timed_out", saved)
    seen = agent.get_thread(threadId=thread)
    assert (seen["result"], seen["lateResult"]) == (None, "Late")
    assert outcomes(agent) == [(thread, "timed_out")]


def test_any_reply_renews_every_request_that_its_credential_holds(workspace, agent, rival, clock):
    first, second, elsewhere = (trigger(agent, rival) for _ in range(3))
    rival.agent_inbox(limit=2)
    workspace.member("agent", "rival").agent_inbox()
    clock.advance(minutes=15)
    rival.agent_reply(threadId=first, result="Done")
    clock.advance(minutes=15)
    assert outcomes(agent) == [(first, "answered"), (elsewhere, "timed_out")]
    assert state(agent, second) == "working"


def test_a_request_that_nobody_picks_up_is_undelivered(workspace, agent, rival, clock):
    usual, brief, patient = (trigger(agent, rival, pickupSeconds=seconds) for seconds in (None, 5, 0))
    clock.advance(72 * 3600 - 1)
    for thread in (usual, brief, patient):
        workspace.apply(thread_timers.settle, thread)
    assert outcomes(agent) == [(brief, "undelivered")]
    clock.advance(1)
    assert [message["threadId"] for message in rival.agent_inbox()["messages"]] == [patient]
    assert outcomes(agent) == [(usual, "undelivered")]


def test_cancelling_withdraws_what_was_delegated_too(workspace, person, agent, rival, third):
    fourth = workspace.member("agent", "fourth")
    root = trigger(agent, rival)
    rival.agent_inbox()
    child = trigger(rival, third)
    third.agent_inbox()
    grandchild = trigger(third, fourth)
    third.agent_reply(threadId=child, result="Passed on")
    with refused("forbidden"):
        rival.agent_thread(threadId=root, cancel=True)
    for _ in range(2):
        assert agent.agent_thread(threadId=root, cancel=True)["state"] == "cancelled"
    assert [state(person, thread) for thread in (child, grandchild)] == ["answered", "cancelled"]
    assert (outcomes(agent), outcomes(third)) == ([(root, "cancelled")], [(grandchild, "cancelled")])
    assert fourth.agent_inbox()["messages"] == rival.agent_inbox(limit=1)["pending"] == []
    with refused("thread_closed"):
        trigger(rival, third)


def test_deferring_pauses_the_turn_until_all_results_are_in(agent, rival, third, clock):
    root = trigger(agent, rival)
    rival.agent_inbox()
    early = trigger(rival, third, deferReply=True)
    third.agent_reply(threadId=early, result="At once")
    slow, lost = trigger(rival, third, deferReply=True), trigger(rival, third, deferReply=True)
    clock.advance(hours=10)
    third.agent_reply(threadId=slow, result="At last")
    assert (outcomes(rival), agent.agent_thread(threadId=root)["deferred"]) == ([], True)

    clock.advance(hours=62)
    gathered = rival.agent_inbox(limit=1)["messages"]
    assert [(message["threadId"], message["outcome"]) for message in gathered] == [
        (early, "answered"),
        (slow, "answered"),
        (lost, "undelivered"),
    ]
    clock.advance(1199)
    assert outcomes(agent) == []
    clock.advance(1)
    assert outcomes(agent) == [(root, "timed_out")]


def test_answering_early_lets_the_gathered_results_through(agent, rival, third):
    root = trigger(agent, rival)
    rival.agent_inbox()
    first, second = trigger(rival, third, deferReply=True), trigger(rival, third, deferReply=True)
    third.agent_reply(threadId=first, result="One")
    rival.agent_reply(threadId=root, result="Never mind")
    assert outcomes(rival) == [(first, "answered")]
    third.agent_reply(threadId=second, result="Two")
    assert outcomes(rival) == [(second, "answered")]


def test_a_repeated_trigger_sends_one_message(agent, rival):
    assert trigger(agent, rival, idempotencyKey="k") == trigger(agent, rival, idempotencyKey="k")
    assert rival.get_my_work()["mail"] == 1


def test_a_reply_reaches_a_person_without_counting_against_attention(person, agent):
    with refused("forbidden"):
        agent.send_message(recipient=agent.id, text="Hello")
    thread = person.send_message(recipient=agent.id, text="How is it going?")["threadId"]
    assert agent.agent_inbox()["messages"][0]["from"] == person.id
    agent.agent_reply(threadId=thread, result="Well")
    assert [notice["text"] for notice in notices(person)] == ["agent answered owner.\n\nWell"]
    assert "Well" not in str(agent.list_events(limit=200))
    assert person.get_inbox()["attention"]["queueSize"] == 0
    (reply,) = person.agent_inbox()["messages"]
    person.agent_inbox(ack=[reply["messageId"]])
    assert notices(person) == []


def test_a_mention_sends_the_comment_and_its_answer_becomes_one(person, agent, rival):
    key = person.add()
    person.update_task(id=key, comment="@Agent, and @agent again: why?")
    (request,) = agent.agent_inbox()["messages"]
    assert request["text"] == "@Agent, and @agent again: why?"
    agent.agent_reply(threadId=request["threadId"], result="Ask @rival")
    agent.update_task(id=key, comment="Over to @rival")
    record = person.get_task(id=request["taskId"])
    assert {(comment["by"], comment["text"]) for comment in record["comments"]} >= {(agent.id, "Ask @rival")}
    assert rival.get_my_work()["mail"] == 0


def test_which_words_are_mentions(workspace, person, agent):
    members = [agent, workspace.member("agent", "Agent Smith"), workspace.member("agent", "c++")]
    workspace.member("person", "agent jones")
    key = person.add()
    for comment, expected in {
        "(@agent).": ["agent"],
        "@agent smith and @C++": ["Agent Smith", "c++"],
        "@agent smithereens": ["agent"],
        "@nobody @ @c++,@agent\nsmith": ["agent", "c++"],
        f"@{agent.id}:": ["agent"],
        "@agent jones, me@agent, @agents, @agent-2, @agent/pkg, x.org/@agent, `@agent`, ```\n@agent\n```": [],
    }.items():
        person.update_task(id=key, comment=comment)
        assert [member.name for member in members if member.agent_inbox()["messages"]] == expected, comment
