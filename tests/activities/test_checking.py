import asyncio
import time
from email.utils import formatdate
from types import SimpleNamespace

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


HTML = {"Content_Type": "text/html"}
PASSWORD_FORM = b"<form>Version 2 <INPUT name=p type='password'></form>"


@pytest.mark.parametrize(
    ("asked", "page", "body"),
    [
        ("/report", "/login", b""),
        ("/report", "/users/sign_in", b""),
        ("/report", "/wp-login.php", b""),
        ("/report", "/gate?returnUrl=%2Freport", b""),
        ("/report", "/realms/staff?client_id=shop", b""),
        ("/report", "/anmelden", PASSWORD_FORM),
        ("/docs/sso/setup", "/login", b""),
    ],
)
def test_a_redirect_to_a_sign_in_page_fails(checked, site, asked, page, body):
    url = site.serve(asked, 302, Location=site.serve(page, body=body or b"Version 2", **HTML))
    assert checked([{"url": url}, {"url": url, "contains": "Version 2"}], [(url, 200), (url, 302)]) == (
        "review",
        [("failed", "It redirects to a sign-in page.")] * 3 + [("passed", "It answered 302.")],
    )


@pytest.mark.parametrize(
    ("asked", "page", "body"),
    [
        ("/login", "/accounts/login/", PASSWORD_FORM),
        ("/forum", "/forum/", PASSWORD_FORM),
        ("/tips", "/blog/login-tips", b"Choose a long password"),
        ("/guide", "/docs/auth", b""),
    ],
)
def test_a_redirect_to_what_was_asked_for_passes(checked, site, asked, page, body):
    url = site.serve(asked, 302, Location=site.serve(page, body=body, **HTML))
    assert checked([{"url": url}]) == ("done", [("passed", "It answered 200 after a redirect.")])


@pytest.fixture
def waits(monkeypatch):
    """The pauses between attempts, which are noted and not waited out."""
    noted = []

    async def note(seconds):
        noted.append(seconds)

    monkeypatch.setattr(checking, "asyncio", SimpleNamespace(sleep=note, gather=asyncio.gather))
    return noted


@pytest.mark.parametrize(
    ("status", "answer", "pauses"),
    [
        (429, {}, [0, 0]),
        (429, {"Retry_After": "soon"}, [0, 0]),
        (429, {"Retry_After": "7"}, [7, 7]),
        (429, {"Retry_After": "3600"}, []),
        (429, {"Retry_After": formatdate(time.time() + 86_400, usegmt=True)}, []),
        (403, {"Retry_After": "7"}, [7, 7]),
        (403, {"X_RateLimit_Remaining": "0", "X_RateLimit_Reset": f"{time.time() + 86_400:.0f}"}, []),
        (403, {"body": b"You have exceeded a secondary rate limit."}, [0, 0]),
    ],
)
def test_a_rate_limit_is_waited_out_and_then_unchecked(checked, site, waits, status, answer, pauses):
    task, [(result, seen)] = checked(artifacts=[(site.serve("/", status, **answer), 200)])
    assert (task, result, waits, len(site.requests)) == ("done", "unchecked", pauses, len(pauses) + 1)
    assert "too many requests" in seen


def test_a_rate_limit_that_lifts_or_is_expected_passes_and_a_plain_403_fails(checked, site, waits):
    lifts, refuses = (
        site.serve("/lifts", 429, 200, Retry_After="3"),
        site.serve("/no", 403, X_RateLimit_Remaining="9"),
    )
    _, results = checked(artifacts=[(lifts, 200), (site.serve("/busy", 429), 429), (refuses, 200)])
    assert ([result for result, _ in results], waits) == (["passed", "passed", "failed"], [3])
