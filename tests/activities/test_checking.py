import asyncio

import pytest

from claimboard.activities import checking
from claimboard.activities.fetching import MAX_BYTES
from claimboard.workflows.messages import Subject


@pytest.fixture
def checked(workspace, person, agent, fetcher, monkeypatch):
    """Completes a task and runs its checks. Gives the task's status and each check's result and finding."""
    monkeypatch.setattr(checking, "PAUSES", (0, 0))

    def run(checks=(), artifacts=(), allow="127.0.0.1"):
        key = person.add(checks=[{"kind": "http", **check} for check in checks])
        lease = agent.claim(key)
        urls = [{"kind": "url", "uri": uri, "httpStatus": status} for uri, status in artifacts]
        assert agent.complete_task(**lease, outcome="Done", artifacts=urls)["status"] == "verifying"
        checker = checking.Checker(workspace.board, fetcher(allow))
        state = asyncio.run(checker.run_checks(Subject(workspace_id=workspace.id, id=lease["runId"])))
        assert not state.verifying
        assert "127.0.0.1" not in state.model_dump_json()
        verdicts = person.get_task(id=key)["receipts"][0]["checks"]
        return state.task_status, [(verdict["result"], verdict["seen"]) for verdict in verdicts]

    return run


def test_checks_that_pass_finish_the_task(checked, site):
    page = site.serve("/page", body=b"Version 2 is live")
    moved = site.serve("/moved", 301, Location="/page")
    assert checked(
        [{"url": page, "contains": "Version 2"}],
        [(moved, 200), (moved, 301), (site.serve("/deploying", 503, 502, 200), 200)],
    ) == (
        "done",
        [
            ("passed", "It answered 200, with that text."),
            ("passed", "It answered 200 after a redirect."),
            ("passed", "It answered 301."),
            ("passed", "It answered 200."),
        ],
    )


def test_a_wrong_or_missing_answer_fails(checked, site, dead_port):
    assert checked(
        [{"url": site.url, "contains": "Version 2"}],
        [(site.serve("/gone", 404), 200), (f"http://127.0.0.1:{dead_port}/", 200)],
    ) == (
        "review",
        [
            ("failed", "It answered 200, without that text."),
            ("failed", "It answered 404."),
            ("failed", "No connection could be made. It was tried 3 times."),
        ],
    )
    assert len(site.at("/gone")) == 1


def test_what_may_not_be_fetched_is_unchecked_and_only_a_tasks_own_check_needs_a_person(checked, site):
    status, [(result, seen)] = checked(artifacts=[(site.url, 200)], allow="")
    assert (status, result) == ("done", "unchecked")
    assert "FETCH_ALLOW" in seen
    assert checked([{"url": site.url}], allow="") == ("review", [("unchecked", seen)])
    assert not site.requests


def test_text_past_the_size_limit_is_neither_found_nor_denied(checked, site):
    status, [(result, _)] = checked(
        [{"url": site.serve("/", body=bytes(MAX_BYTES) + b"end"), "contains": "end"}]
    )
    assert (status, result) == ("review", "unchecked")


def test_a_page_that_cannot_be_read_does_not_keep_the_task_verifying(checked, site):
    page = site.serve("/", body=b"text", Content_Type="text/html; charset=hex")
    status, [(result, _)] = checked([{"url": page, "contains": "other"}])
    assert status == "review"
    assert result != "passed"
