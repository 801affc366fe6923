import asyncio

import pytest

from tests.support.workspace import Workspace, refused


@pytest.fixture
def ben(workspace):
    return workspace.member("person", "Ben")


@pytest.fixture
def whose(board):
    def whose(token):
        caller = asyncio.run(board.authenticate(token))
        return caller and caller.name

    return whose


def test_only_the_owner_manages_people_and_no_agent_manages_tokens(ben, agent, person):
    for operation, arguments in {
        "invite_person": {"name": "Cai"},
        "list_invitations": {},
        "withdraw_invitation": {"linkId": person.invite_person(name="Cai")["linkId"]},
        "create_password_link": {"id": ben.id},
        "remove_person": {"id": ben.id},
    }.items():
        with refused("forbidden"):
            ben.call(operation, **arguments)
    for operation in "list_tokens", "create_token", "revoke_token", "list_people", "update_account":
        with refused("forbidden"):
            agent.call(operation)


def test_the_owner_can_be_neither_removed_nor_reset_by_a_token(person, agent):
    for operation in "remove_person", "create_password_link":
        with refused("forbidden"):
            person.call(operation, id=person.id)
        with refused("not_found"):
            person.call(operation, id=agent.id)


def test_nothing_crosses_workspaces(board, person, ben):
    other = Workspace(board).person
    with refused("not_found"):
        other.remove_person(id=ben.id)
    with refused("not_found"):
        other.revoke_token(tokenId=ben.caller.credential_id)
    with refused("not_found"):
        other.withdraw_invitation(linkId=person.invite_person(name="Cai")["linkId"])


def test_removal_ends_the_tokens_a_person_was_shown_and_frees_their_work(person, ben, agent, whose):
    shown = [ben.create_agent(name="helper")["token"], ben.create_token(member=agent.id)["token"], ben.token]
    taken, reserved = person.add(), person.add(reservedFor=ben.id)
    ben.update_task(id=taken, status="doing")
    assert person.remove_person(id=ben.id)["revokedTokens"] == 2
    assert [whose(token) for token in (*shown, agent.token)] == [None, None, None, "agent"]
    assert agent.start_task()["task"]["key"] == taken
    [notice] = person.get_inbox()["items"]
    assert f"Nobody can start {reserved}" in notice["text"]
    assert [each["name"] for each in person.list_people()["people"]] == ["owner"]


def test_a_token_works_until_it_is_revoked_or_expires(person, whose, clock):
    revoked, brief = person.create_token(member="agent", label="CI"), person.create_token(member="me", days=1)
    assert (whose(revoked["token"]), whose(brief["token"])) == ("agent", "owner")
    person.revoke_token(tokenId=revoked["tokenId"])
    assert whose(revoked["token"]) is None
    clock.advance(hours=24)
    assert whose(brief["token"]) is None
    assert [token["label"] for token in person.list_tokens()["tokens"]] == ["admin token"] * 3


def test_a_persons_tokens_are_theirs_and_the_owners_business(person, ben):
    assert {token["memberName"] for token in ben.list_tokens()["tokens"]} == {"Ben", "agent", "rival"}
    with refused("not_found"):
        ben.revoke_token(tokenId=person.caller.credential_id)
    with refused("forbidden"):
        person.create_token(member=ben.id)
    [bens] = person.list_tokens(member=ben.id)["tokens"]
    assert person.revoke_token(tokenId=bens["tokenId"])["memberName"] == "Ben"


@pytest.mark.parametrize(("operation", "rows"), [("list_tokens", "tokens"), ("list_people", "people")])
def test_lists_come_in_pages(person, ben, operation, rows):
    first = person.call(operation, limit=1)
    rest = person.call(operation, cursor=first["nextCursor"])
    assert rest[rows]
    assert first[rows] + rest[rows] == person.call(operation)[rows]


def test_a_name_or_address_signs_in_one_person_only(person, ben):
    person.update_account(email="ann@example.com")
    for taken in {"name": "OWNER"}, {"email": "Ann@example.com"}, {"name": "ann@example.com"}:
        with refused("name_taken"):
            ben.update_account(**taken)
    with refused("invalid_argument"):
        ben.update_account(email="ben@example.com\nBcc: cai@example.com")
    assert person.update_account(email="")["email"] is None
    assert ben.update_account(name="Benjamin", email="ann@example.com")["name"] == "Benjamin"
