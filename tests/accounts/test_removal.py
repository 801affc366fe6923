"""Removing a person or an agent leaves no way back in, and no work stranded."""

import pytest

from tests.support.workspace import holder_of, refused


@pytest.fixture
def ben(workspace):
    return workspace.member("person", "Ben")


def notices(person):
    return [item["text"] for item in person.get_inbox()["items"] if item["kind"] == "notice"]


def states(person):
    return {agent["name"]: agent["state"] for agent in person.agent_list()["agents"]}


def test_agents_that_lose_their_last_token_with_a_person_give_up_their_tasks(
    board, person, ben, agent, owners_browser
):
    helper = holder_of(board, ben.create_agent(name="helper")["token"])
    ben.create_token(member=agent.id)
    lost, kept, reserved = person.add(), person.add(), person.add(reservedFor=helper.id, status="backlog")
    helper.claim(lost)
    agent.claim(kept)
    assert person.remove_person(id=ben.id)["agentsWithoutTokens"] == ["helper"]
    assert (person.status(lost), person.status(kept)) == ("todo", "doing")
    assert notices(person) == [
        f"helper has no token left. Nobody can start {reserved} until you give it one, or change the reservation."
    ]
    assert states(person) == {"agent": "no_runner", "helper": "no_token", "rival": "no_runner"}
    page = owners_browser.get(f"/agents/{helper.id}").text
    assert ("No token" in page, "Active" in page) == (True, False)
    person.create_token(member=helper.id)
    assert states(person)["helper"] == "no_runner"


def test_revoking_an_agents_last_token_frees_its_task_and_is_no_failure(workspace, person, agent):
    agent.claim(key := person.add())
    second = person.create_token(member=agent.id)
    person.revoke_token(tokenId=agent.caller.credential_id)
    assert person.status(key) == "doing"
    person.revoke_token(tokenId=second["tokenId"])
    assert (person.status(key), states(person)["agent"], notices(person)) == ("todo", "no_token", [])
    assert workspace.rows("SELECT failures FROM tasks WHERE workspace_id = :workspace")[0].failures == 0


def test_a_revoked_agents_reservations_are_named_and_its_history_stays(person, agent, rival, owners_browser):
    agent.complete_task(**agent.claim(person.add("Its finished work")), outcome="Done")
    person.send_message(recipient=agent.id, text="A request to it")
    first = person.add()
    for fields in {}, {"status": "backlog"}, {"dependsOn": [first]}:
        person.add(reservedFor=agent.id, **fields)
    person.remove_agent(id=agent.id)
    told = "agent was removed. Nobody can start T-3, T-4, T-5 until you change the reservation."
    assert told in notices(person)
    page = owners_browser.get(f"/agents/{agent.id}")
    assert page.status_code == 200
    assert all(words in page.text for words in ("Revoked", "Its finished work", "A request to it"))
    assert f'action="/agents/{agent.id}' not in page.text
    assert owners_browser.get(f"/agents/{person.id}").status_code == 404
    with refused("not_found"):
        person.add(reservedFor=agent.id)
