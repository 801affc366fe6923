"""Real clients sign in through OAuth. The test stands in for the person at the browser."""

import json
import os
import pty
import re
import subprocess
from contextlib import contextmanager

import httpx2
import pytest

from tests.support.oauth import OAuthClient
from tests.support.ports import free_port
from tests.support.server import Server
from tests.support.sessions import signed_in_http
from tests.support.waiting import eventually

AUTHORIZE = re.compile(r"(http://[\w.:]+/oauth/authorize\?[^\s\x07\x1b]+)[\s\x07\x1b]")


@pytest.fixture(scope="module", params=[True, False], ids=["documents", "registration"])
def server(request, tmp_path_factory):
    """Both clients prefer a metadata document, which stays unconfirmed here, where there is only loopback."""
    with Server(tmp_path_factory.mktemp("login"), oauth_metadata_documents=request.param) as running:
        yield running


@pytest.fixture
def log_in(desk, server, live):
    """Runs a command in a terminal, opens the address that it shows, and allows."""

    def log_in(*command):
        with in_terminal(desk, command) as (process, shown), signed_in_http(server, live.person) as browser:
            address = eventually(lambda: AUTHORIZE.search(shown()))[1]
            page = browser.get(address)
            assert page.status_code == 200, page.text
            back = browser.post(
                address, data={"decision": "allow", "act_as": "existing", "agent": live.agent.id}
            )
            httpx2.get(back.headers["location"])
            eventually(lambda: shown() and process.poll() is not None)
            assert process.returncode == 0, shown()

    return log_in


@contextmanager
def in_terminal(desk, command):
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    output = bytearray()
    with (
        os.fdopen(ours, "rb", buffering=0) as screen,
        subprocess.Popen(command, cwd=desk.home, env=desk.env | {"BROWSER": "true"}, **streams) as process,
    ):

        def shown():
            output.extend(screen.read() or b"")
            return output.decode(errors="replace")

        try:
            yield process, shown
        finally:
            process.kill()
            os.close(theirs)


def connections(live):
    return live.person.list_tokens(kind="oauth")["tokens"]


def expire_access_tokens(live):
    statement = (
        "UPDATE oauth_tokens SET expires_at = :now WHERE workspace_id = :workspace AND kind = 'access'"
    )
    assert live.apply(lambda tx: tx.run(statement))


def test_claude_code_signs_in_refreshes_and_is_cut_off(desk, live, mcp_url, log_in):
    def is_connected():
        return "Connected" in desk.run("claude", "mcp", "list")

    desk.run("claude", "mcp", "add", "--scope", "user", "--transport", "http", "board", mcp_url)
    log_in("claude", "mcp", "login", "board", "--no-browser")
    assert is_connected()
    [before] = connections(live)

    expire_access_tokens(live)
    assert is_connected()
    [after] = connections(live)
    assert after["refreshedAt"] != before["refreshedAt"]

    live.person.revoke_token(tokenId=after["tokenId"])
    assert not is_connected()


def test_claude_codes_logout_ends_the_connection(desk, live, mcp_url, log_in):
    desk.run("claude", "mcp", "add", "--transport", "http", "board", mcp_url)
    log_in("claude", "mcp", "login", "board", "--no-browser")
    assert connections(live)
    desk.run("claude", "mcp", "logout", "board")
    assert not connections(live)


def test_codex_signs_in_refreshes_and_is_cut_off(desk, live, mcp_url, log_in):
    log_in("codex", "mcp", "add", "board", "--url", mcp_url)
    log_in("codex", "mcp", "login", "board")
    key = live.person.add()
    with desk.codex() as codex:
        assert codex.call("board", "start_task")["structuredContent"]["task"]["assignee"] == live.agent.id
        before = connections(live)[0]

        expire_access_tokens(live)
        assert codex.call("board", "get_task", id=key)["structuredContent"]["task"]["status"] == "doing"
        after = connections(live)[0]
        assert after["refreshedAt"] != before["refreshedAt"]

        live.person.revoke_token(tokenId=after["tokenId"])
        assert codex.call("board", "get_my_work")["content"][0]["text"] == "Authentication required"


def test_the_authorization_scenarios_of_the_conformance_suite_pass(desk, server, mcp_url, log_in):
    port = free_port()
    client = OAuthClient(server.http, redirect_uris=[f"http://127.0.0.1:{port}/callback"])
    options = f"--client-id {client.id} --resource {mcp_url} --port {port} --output-dir results".split()
    log_in("conformance", "authorization", "--url", server.url, *options)
    reports = [json.loads(report.read_text()) for report in desk.home.glob("results/*/checks.json")]
    assert len(reports) == 2
    faults = {check["id"] for report in reports for check in report if check["status"] != "SUCCESS"}
    assert faults == (
        set() if server.settings.oauth_metadata_documents else {"authorization-server-metadata-cimd"}
    )
