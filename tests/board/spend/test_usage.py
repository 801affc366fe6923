"""Counting what runs use."""

from datetime import UTC, datetime

import pytest

from tests.support.workspace import holder_of, lease_of, refused

MODEL = "claude-sonnet-4-5"  # $3 for a million tokens in, $0.30 if cached, and $15 out.


def stamp(clock):
    return datetime.fromtimestamp(clock.now, UTC).isoformat()


def costs(person, by, **arguments):
    return {row["key"]: row["costUsd"] for row in person.get_usage(by=by, **arguments)["rows"]}


def test_totals_add_nothing_when_repeated_and_never_go_down(person, agent):
    lease = agent.claim(key := person.add())
    for report in ({"costUsd": 0.5}, {"costUsd": 0.5, "inputTokens": 10}, {"costUsd": 0.2, "inputTokens": 5}):
        agent.report_usage(**lease, **report)
    agent.report_usage(**lease, model="own", outputTokens=7)
    so_far = agent.report_usage(**lease, model="other", costUsd=0.25)
    assert (so_far["costUsd"], so_far["inputTokens"], so_far["outputTokens"]) == (0.75, 10, 7)
    assert costs(person, "model") == {"own": 0.5, "other": 0.25}
    record = person.get_task(id=key)
    assert record["usage"] == record["runs"][0]["usage"]
    assert record["usage"]["costUsd"] == 0.75


def test_a_cost_is_unknown_or_an_estimate_until_it_is_stated(person, agent):
    assert person.get_usage()["costUsd"] is None
    unknown, known = agent.claim(person.add()), agent.claim(person.add())
    assert agent.report_usage(**unknown, model="homegrown", inputTokens=100)["costUsd"] is None
    # Far past the length at which one request would cost more for each token.
    tokens = {"inputTokens": 3_000_000, "cachedTokens": 1_000_000, "outputTokens": 100_000}
    estimate = agent.report_usage(**known, model=MODEL, **tokens)
    assert (estimate["costUsd"], estimate["estimated"]) == (7.8, True)
    total = person.get_usage(by="task")
    assert (total["costUsd"], total["estimated"], total["partial"]) == (7.8, True, True)
    assert costs(person, "task") == {"T-1": None, "T-2": 7.8}

    agent.report_usage(**known, costUsd=5)
    agent.report_usage(**unknown, costUsd=0)
    total = person.get_usage()
    assert (total["costUsd"], total["estimated"], total["partial"]) == (5, False, False)


def test_each_turn_counts_from_zero_by_any_of_its_proofs(board, person, agent):
    first = agent.start_turn(id=(key := person.add(project="shop")))
    holder_of(board, first["token"]).report_usage(costUsd=1)
    agent.report_usage(**lease_of(first["claim"]), costUsd=1)
    asked = agent.request_input(**lease_of(first["claim"]), question="Well?")
    agent.end_turn(turnId=first["turnId"], ending="finished")
    agent.report_usage(turnId=first["turnId"], costUsd=1.5)
    person.answer_question(questionId=asked["questionId"], answer="Yes")
    agent.report_usage(turnId=agent.start_turn(id=key)["turnId"], costUsd=2)
    assert costs(person, "project") == {"shop": 3.5}
    assert costs(person, "agent") == {agent.id: 3.5}


def test_delegated_work_is_charged_to_its_tree_and_its_task(board, person, agent, rival):
    turn = agent.start_turn(id=(key := person.add()))
    sent = holder_of(board, turn["token"]).agent_trigger(recipient=rival.id, task="Help")
    rival.report_usage(turnId=rival.next_turn(runnerId="one")["turn"]["turnId"], costUsd=2)
    assert costs(person, "task") == {key: 2}
    assert person.get_tree(treeId=sent["treeId"])["tree"]["usage"]["costUsd"] == 2


def test_only_a_runs_holder_reports_for_it(person, agent, rival):
    lease = agent.claim(person.add())
    with refused("lease_lost"):
        agent.report_usage(**lease | {"leaseToken": "wrong"}, costUsd=1)
    with refused("invalid_argument"):
        agent.report_usage(costUsd=1)
    agent.release_task(**lease)
    with refused("lease_lost"):
        rival.report_usage(**lease, costUsd=1)
    assert agent.report_usage(**lease, costUsd=1)["costUsd"] == 1


@pytest.mark.parametrize("by", ["task", "tree", "agent", "project", "model", "day"])
def test_since_is_exact_and_the_rows_add_up(person, agent, clock, by):
    moments = []
    for minutes in (1, 7, 50, 1500, 3, 0.5):
        clock.advance(minutes=minutes)
        moments.append(stamp(clock))
        lease = agent.claim(person.add())
        agent.report_usage(**lease, costUsd=0.01)
        agent.complete_task(**lease, outcome="Done")
    for earlier, since in enumerate(moments):
        used, cursor, rows = None, None, []
        while used is None or cursor:
            used = person.get_usage(by=by, since=since, limit=4, cursor=cursor)
            rows, cursor = rows + used["rows"], used["nextCursor"]
        assert used["costUsd"] == (6 - earlier) / 100 == pytest.approx(sum(row["costUsd"] for row in rows))
    assert person.get_usage(since=moments[0][:10])["costUsd"] == 0.06, "a date means that day's start"
