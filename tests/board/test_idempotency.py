import pytest

from claimboard.board.catalog import OPERATIONS
from tests.support.workspace import refused


def test_a_repeat_gives_the_first_result_for_a_day(workspace, person, agent, rival, clock):
    for _ in range(3):
        person.add()
    first = agent.start_task(idempotencyKey="k")
    assert workspace.member("agent", "agent").start_task(idempotencyKey="k") == first
    assert rival.start_task(idempotencyKey="k")["task"]["key"] == "T-2"
    with refused("idempotency_conflict"):
        agent.start_task(id="T-3", idempotencyKey="k")
    with refused("idempotency_conflict"):
        agent.record_decision(text="Other", idempotencyKey="k")
    clock.advance(hours=24)
    assert agent.start_task(idempotencyKey="k")["runId"] != first["runId"]


def test_a_refusal_does_not_use_the_key_up(person, agent):
    with refused("nothing_ready"):
        agent.start_task(idempotencyKey="k")
    key = person.add()
    assert agent.start_task(idempotencyKey="k")["task"]["key"] == key


def test_no_token_is_stored_in_the_clear(workspace, person, agent):
    person.add(checks=[{"kind": "human", "label": "Look"}])
    secrets = [
        agent.token,
        agent.start_task(idempotencyKey="a")["leaseToken"],
        person.create_agent(name="new", idempotencyKey="b")["token"],
    ]
    assert agent.start_task(idempotencyKey="a")["task"]["checks"] == [{"kind": "human", "label": "Look"}]
    for table in ("idempotent_results", "credentials", "runs", "events", "outbox"):
        stored = str(workspace.rows(f"SELECT * FROM {table} WHERE workspace_id = :workspace"))
        assert [secret for secret in secrets if secret in stored] == [], table


def test_checks_come_back_as_they_were_given_and_so_does_a_repeat(person, agent):
    checks = [{"kind": "artifact", "artifactKind": "commit"}]
    key = person.add(checks=checks)
    first = agent.start_task(idempotencyKey="k")
    assert first["task"]["checks"] == checks
    assert agent.start_task(idempotencyKey="k") == first
    more = [*first["task"]["checks"], {"kind": "text", "contains": "Done"}]
    assert agent.update_task(id=key, checks=more)["task"]["checks"] == more


@pytest.mark.parametrize(
    ("operation", "stored"),
    [
        ("complete_task", {"receiptId": "rcp_1", "status": "done"}),
        ("end_turn", {"outcome": "completed"}),
        (
            "agent_update",
            {
                "id": "agt_1",
                "name": "a",
                "description": "",
                "lastSeen": None,
                "listening": False,
                "attended": False,
            },
        ),
    ],
)
def test_a_result_that_0_2_0_stored_can_be_given_again(operation, stored):
    again = OPERATIONS[operation].gives.model_validate(stored).model_dump(mode="json")
    assert again.items() >= stored.items()
