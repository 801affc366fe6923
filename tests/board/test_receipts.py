import pytest

from claimboard.board.loop import receipts
from tests.support.workspace import refused

URL = {"kind": "url", "uri": "https://example.test/", "httpStatus": 200}
SAYS_TESTS_PASS = {"kind": "text", "contains": "Tests pass"}
HAS_A_COMMIT = {"kind": "artifact", "artifactKind": "commit"}


def verdicts(member, key):
    return [verdict["result"] for verdict in member.get_task(id=key)["receipts"][-1]["checks"]]


def test_the_same_completion_twice_gives_the_first_receipt(person, agent):
    key = person.add()
    lease = agent.claim()
    first = agent.complete_task(**lease, outcome="Done", claims="It works")
    assert agent.complete_task(**lease, outcome="Done", claims=["It works"]) == first
    assert len(person.get_task(id=key)["receipts"]) == 1


def test_a_late_receipt_is_kept_once_and_moves_nothing(person, agent, rival, clock):
    key = person.add()
    lease = agent.claim()
    clock.advance(minutes=21)
    rival.claim()
    for _ in range(2):
        with refused("lease_lost") as refusal:
            agent.complete_task(**lease, outcome="Late, but done")
        assert refusal["receiptSaved"] is True
    with refused("lease_lost") as refusal:
        rival.complete_task(**lease, outcome="Not my run")
    assert "receiptSaved" not in refusal
    record = person.get_task(id=key)
    [receipt] = record["receipts"]
    assert (receipt["outcome"], receipt["late"]) == ("Late, but done", True)
    assert (record["task"]["status"], record["task"]["assignee"]) == ("doing", rival.id)


def test_malformed_artifacts_are_kept_and_stray_characters_replaced(person, agent):
    key = person.add()
    artifacts = ["a.txt", {"kind": "url"}, URL | {"httpStatus": "fine"}, URL | {"uri": "file:///etc"}, None]
    done = agent.complete_task(**agent.claim(), outcome="a\x00b\x1b\ud800\u202e\nc", artifacts=artifacts)
    receipt = person.get_task(id=key)["receipts"][0]
    assert (done["status"], receipt["outcome"], receipt["artifacts"]) == ("done", "a�b���\nc", artifacts)
    assert verdicts(person, key) == ["unchecked"] * 5


def test_a_receipt_past_the_limit_is_refused_and_the_lease_stands(person, agent):
    person.add()
    lease = agent.claim()
    with refused("too_large"):
        agent.complete_task(**lease, outcome="x" * 60_000, unknowns=["y" * 40_001])
    assert agent.complete_task(**lease, outcome="\n." * 50_000)["status"] == "done"


@pytest.mark.parametrize(
    ("check", "receipt", "result", "status"),
    [
        (SAYS_TESTS_PASS, {"outcome": "All tests pass."}, "passed", "done"),
        (SAYS_TESTS_PASS, {"notDone": ["Making the tests pass"]}, "failed", "review"),
        (HAS_A_COMMIT, {"artifacts": {"kind": "commit", "uri": "4f2a9c1"}}, "passed", "done"),
        (HAS_A_COMMIT, {"claims": ["I made a commit"]}, "failed", "review"),
        ({"kind": "human", "label": "Looks right"}, {}, "unchecked", "review"),
    ],
)
def test_a_tasks_checks_route_it(workspace, person, agent, check, receipt, result, status):
    key = person.add(checks=[check])
    lease = agent.claim()
    assert agent.complete_task(**lease, **{"outcome": "Done"} | receipt)["status"] == "verifying"
    for _ in range(2):
        workspace.apply(receipts.finish_checks, lease["runId"], {})
    assert (verdicts(person, key), person.status(key)) == ([result], status)
    assert len(person.get_inbox()["items"]) == (status == "review")


@pytest.mark.parametrize(
    ("uris", "results"),
    [
        (["4F2A9C1", "0" * 40, "f" * 64, "acme/shop@4f2a9c1", "git:4f2a9c1"], ["passed"]),
        (
            ["https://forge.test/a/b/commit/4f2a9c1#diff", "https://forge.test/a/pull/1/commits/4f2a9c1"],
            ["passed"],
        ),
        (["deadbeef-not-a-commit", "not-deadbeef", "main", "abc123", "f" * 65], ["failed", "unchecked"]),
        (
            ["https://forge.test/a/b/pull/1234567", "https://forge.test/commit/deadbeef-no"],
            ["failed", "unchecked"],
        ),
    ],
)
def test_a_commit_must_look_like_one(workspace, person, agent, uris, results):
    for uri in uris:
        key = person.add(checks=[HAS_A_COMMIT])
        lease = agent.claim(key)
        agent.complete_task(**lease, outcome="Done", artifacts=[{"kind": "Commit", "uri": uri}])
        workspace.apply(receipts.finish_checks, lease["runId"], {})
        assert verdicts(person, key) == results, uri


@pytest.mark.parametrize(
    ("checks", "status"), [([], "done"), ([{"kind": "http", "url": URL["uri"]}], "review")]
)
def test_only_the_tasks_own_unchecked_address_calls_for_review(workspace, person, agent, checks, status):
    key = person.add(checks=checks)
    lease = agent.claim()
    agent.complete_task(**lease, outcome="Done", artifacts=[URL])
    wanted = workspace.apply(receipts.addresses_to_check, lease["runId"])
    assert len(wanted) == len(checks) + 1
    unchecked = {at: one.unchecked("No") for at, one in wanted.items()}
    workspace.apply(receipts.finish_checks, lease["runId"], unchecked)
    assert person.status(key) == status


def test_checks_do_not_move_a_task_that_a_person_moved_meanwhile(workspace, person, agent):
    key = person.add(checks=[{"kind": "text", "contains": "Done"}])
    lease = agent.claim()
    agent.complete_task(**lease, outcome="Done")
    person.update_task(id=key, status="dropped")
    workspace.apply(receipts.finish_checks, lease["runId"], {})
    assert (verdicts(person, key), person.status(key)) == (["passed"], "dropped")


def test_a_receipt_is_measured_in_characters_and_not_refused_for_its_form(person, agent):
    key = person.add()
    artifacts = [{"kind": "other", "uri": "é" * 90_000}]
    claims = [{"tests": "grün"}, "\n" * 9000]
    agent.complete_task(**agent.claim(), outcome="Done", artifacts=artifacts, claims=claims, notDone=3)
    [receipt] = person.get_task(id=key)["receipts"]
    assert (receipt["artifacts"], receipt["notDone"]) == (artifacts, ["3"])
    assert receipt["claims"] == ['{"tests": "grün"}', claims[1]]


def test_an_artifacts_own_status_field_does_not_spoil_it(workspace, person, agent):
    key = person.add(checks=[{"kind": "artifact", "artifactKind": "file"}])
    lease = agent.claim()
    artifacts = [
        {"kind": "file", "uri": "a.py", "status": "modified"},
        URL | {"status": "live"},
        {"kind": "url", "uri": URL["uri"], "status": 200},
    ]
    agent.complete_task(**lease, outcome="Done", artifacts=artifacts)
    [(at, address)] = workspace.apply(receipts.addresses_to_check, lease["runId"]).items()
    workspace.apply(receipts.finish_checks, lease["runId"], {at: address.decided(True, "200")})
    assert (verdicts(person, key), person.status(key)) == (["passed", "passed", "unchecked"], "done")


def test_a_receipt_of_many_tiny_entries_is_kept_whole_but_makes_few_rows(workspace, person, agent):
    key = person.add()
    agent.complete_task(**agent.claim(), outcome="Done", artifacts=[1] * 5000, learnings=["a"] * 5000)
    [receipt] = person.get_task(id=key)["receipts"]
    assert (len(receipt["artifacts"]), len(receipt["learnings"]), len(receipt["checks"])) == (5000, 5000, 101)
    assert receipt["checks"][-1]["label"] == "4900 more artifacts"
    assert len(workspace.rows("SELECT id FROM notes WHERE workspace_id = :workspace")) == 10
