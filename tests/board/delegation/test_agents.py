import asyncio

from tests.support.delegation import notices, outcomes, trigger
from tests.support.waiting import eventually
from tests.support.workspace import refused


def listed(viewer, member):
    return next(row for row in viewer.agent_list()["agents"] if row["id"] == member.id)


def test_the_list_has_every_agent_and_says_which_is_you(agent, rival):
    rival.agent_update(description="Reviews code")
    first = agent.agent_list(limit=1)
    rest = agent.agent_list(cursor=first["nextCursor"])
    assert (first["you"], rest["nextCursor"]) == (agent.id, None)
    rows = [(row["id"], row["name"], row["description"]) for row in first["agents"] + rest["agents"]]
    assert rows == [(agent.id, "agent", ""), (rival.id, "rival", "Reviews code")]


def test_mail_from_before_and_after_a_rename_reaches_the_same_agent(person, agent, rival):
    before = trigger(agent, rival)
    assert rival.agent_update(name="Rival")["id"] == rival.id
    person.update_agent(id=rival.id, name="reviewer")
    after = trigger(agent, rival)
    assert [message["threadId"] for message in rival.agent_inbox()["messages"]] == [before, after]
    assert agent.agent_thread(threadId=before)["toName"] == "reviewer"
    with refused("name_taken"):
        agent.agent_update(name="REVIEWER")
    with refused("not_found"):
        person.update_agent(id=person.id, name="Not an agent")


def test_last_seen_is_written_once_a_minute(person, agent, clock):
    assert listed(person, agent)["lastSeen"] is None
    seen = []
    for seconds in (0, 59, 1):
        clock.advance(seconds)
        agent.get_my_work()
        seen.append(listed(person, agent)["lastSeen"])
    assert seen[0] == seen[1] < seen[2]


def test_a_call_on_the_event_loop_is_seen_too(board, person, agent):
    assert listed(person, agent)["lastSeen"] is None
    asyncio.run(board.call(agent.caller, "whoami", {}))
    eventually(lambda: listed(person, agent)["lastSeen"])


def test_an_agent_is_listening_while_a_runner_is_heard_from(person, agent, rival, runner, clock):
    rival.agent_inbox()
    assert not listed(person, rival)["listening"]
    trigger(agent, rival)
    turn = runner.next()
    for _ in range(3):
        clock.advance(45)
        assert listed(person, rival)["listening"]
        turn.renew()
    clock.advance(60)
    assert not listed(person, rival)["listening"]
    runner.next()
    rival.stop_listening(runnerId=runner.id)
    assert not listed(person, rival)["listening"]


def test_removing_an_agent_settles_all_that_it_had(board, person, agent, rival, third, runner):
    key = person.add(reservedFor=rival.id)
    rival.claim()
    its_own = trigger(rival, third)
    working, queued = trigger(agent, rival), trigger(agent, rival)
    turn = runner.next()
    with refused("forbidden"):
        agent.remove_agent(id=rival.id)

    person.remove_agent(id=rival.id)
    assert sorted(outcomes(agent)) == [(working, "undelivered"), (queued, "undelivered")]
    assert (third.agent_thread(threadId=its_own)["state"], third.get_my_work()["mail"]) == ("cancelled", 0)
    assert [asyncio.run(board.authenticate(token)) for token in (rival.token, turn["token"])] == [None, None]
    assert person.status(key) == "todo"
    assert "Nobody can start T-1" in notices(person)[0]["text"]
    assert rival.id not in str(agent.agent_list())
    with refused("unknown_recipient"):
        trigger(agent, rival)
    assert person.create_agent(name="rival")["agentId"] != rival.id
