import json
import os
import pty
import shlex
import stat
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from claimboard.board.catalog import OPERATIONS
from claimboard.board.policy.roles import Who
from claimboard.cli import presence
from tests.support.ports import dead_address
from tests.support.receiver import Receiver
from tests.support.server import CLAIMBOARD
from tests.support.sessions import signed_in_http


def test_a_login_is_private_serves_later_commands_and_ends_with_logout(shell, live):
    assert "claimboard login" in shell(None, "whoami", code=4).stderr
    shell(None, "login", f"{shell.url}/api/mcp/", input=f"{live.person.token}\r\n")
    [file] = shell.home.rglob("logins.json")
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert shell.json(None, "whoami")["id"] == live.person.id
    assert shell.json(live.agent, "whoami")["id"] == live.agent.id

    shell(None, "logout")
    assert live.person.token not in file.read_text()
    shell(None, "whoami", code=4)


def test_a_stored_token_goes_to_no_other_address(shell, live):
    shell(None, "login", shell.url, input=live.person.token)
    with Receiver() as other:
        assert "not logged in" in shell(None, "whoami", code=4, CLAIMBOARD_URL=other.url).stderr
        assert other.requests == []


def test_an_empty_token_does_not_fall_back_on_a_persons_login(shell, live):
    shell(None, "login", shell.url, input=live.person.token)
    assert "is empty" in shell(None, "whoami", code=4, CLAIMBOARD_TOKEN="").stderr


@pytest.fixture
def in_review(shell, live):
    """A task that waits for the person, whose login is stored."""
    shell(None, "login", shell.url, input=live.person.token)
    key = live.person.add(needsReview=True)
    live.agent.complete_task(**live.agent.claim(key), outcome="Mine")
    return key


@pytest.mark.parametrize(
    "command",
    [
        "review T-1 accept",
        "edit T-1 --status done",
        "edit T-1 --no-review",
        "answer qst_1 Yes",
        "agents add accomplice",
        "connect cursor",
        "call review-task id=T-1 decision=drop",
        "call update_task id=T-1 needs_review:=false",
        "call create_token",
        "call set_attention_limit limit:=50",
    ],
)
def test_a_stored_login_decides_nothing_without_a_terminal(shell, live, in_review, command):
    before = live.person.list_events()
    assert "needs a person at a terminal" in shell(None, *command.split(), code=4).stderr
    assert live.person.list_events() == before


def test_a_stored_login_reads_and_writes_tasks_without_a_terminal(shell, live, in_review):
    for command in (
        "inbox",
        "show T-1",
        "comment T-1 Seen",
        "edit T-1 --priority high",
        "add More",
        "export",
    ):
        shell(None, *command.split())
    task = live.person.get_task(id=in_review)["task"]
    assert (task["status"], task["priority"], live.person.status("T-2")) == ("review", "high", "todo")


def test_a_stored_login_decides_on_a_persons_terminal_but_not_on_an_agents(shell, live, in_review):
    assert "needs a person" in shell.on_terminal(None, "review", in_review, "accept", CURSOR_AGENT="1")
    assert live.person.status(in_review) == "review"
    shell.on_terminal(None, "review", in_review, "accept")
    assert live.person.status(in_review) == "done"


@pytest.mark.parametrize("stream", ["stdin", "stdout", "stderr"])
def test_a_person_may_redirect_all_but_one_stream(shell, live, in_review, stream):
    ours, theirs = pty.openpty()
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL) | {stream: theirs}
    with os.fdopen(ours), os.fdopen(theirs):
        subprocess.run([CLAIMBOARD, "review", in_review, "accept"], env=shell.env(None), **streams)
    assert live.person.status(in_review) == "done"


def test_an_agents_stored_login_needs_no_terminal(shell, live):
    key = live.person.add()
    shell(None, "login", shell.url, input=live.agent.token)
    shell.run(None, "run", "--", "echo", "Done")
    assert live.person.status(key) == "done"


def test_a_stored_login_is_never_used_inside_a_turn(shell, live, in_review):
    live.person.add()
    with_a_terminal = shlex.join([sys.executable, "-c", "import pty, sys; pty.spawn(sys.argv[1:])"])
    bare = 'env -i HOME="$HOME" PATH="$PATH"'
    script = f"""env -u CLAIMBOARD_TOKEN claimboard whoami 2>> refusals
        ({bare} setsid {with_a_terminal} claimboard review {in_review} accept &) | cat >> refusals"""
    shell.run(live.agent, "run", "--", "sh", "-c", script)
    assert "\n".join(shell.lines("refusals")).count("never used inside a runner's turn") == 2
    assert live.person.status(in_review) == "review"


def test_of_what_only_people_may_call_a_stored_login_by_itself_only_reads_sends_and_imports():
    assert OPERATIONS.keys() >= presence.ROUTINE
    for_people = (name for name, each in OPERATIONS.items() if each.who in (Who.PEOPLE, Who.OWNER))
    writing = {name for name in for_people if OPERATIONS[name].writes and presence.is_routine(name, {})}
    # The first read makes that key.
    assert writing == {"send_message", "import_tasks", "mark_summary_read", "get_push_key"}


@pytest.mark.parametrize("token", ["wrong", "", "two words", "caf\N{LATIN SMALL LETTER E WITH ACUTE}"])
def test_a_bad_token_is_not_stored(shell, token):
    shell(None, "login", shell.url, input=token, code=4)
    assert not list(shell.home.rglob("logins.json"))


@pytest.mark.parametrize(
    "url", ["localhost:8700", "ftp://127.0.0.1", "http://a:b@127.0.0.1", "http://127.0.0.1:x", "http://["]
)
def test_a_bad_address_is_explained(shell, live, url):
    assert "Write it like" in shell(live.agent, "whoami", code=2, CLAIMBOARD_URL=url).stderr


def test_a_refusal_shows_its_hint_and_is_json_for_scripts(shell, live):
    result = shell(live.agent, "claim", "--json", code=3)
    refusal = json.loads(result.stderr)
    assert (refusal["error"], result.stdout) == ("nothing_ready", "")
    assert refusal["hint"] in shell(live.agent, "claim", code=3).stderr
    nobody = f"http://{dead_address()}"
    assert "No answer" in shell(live.agent, "list", code=8, CLAIMBOARD_URL=nobody).stderr


def log_in_by_code(shell, server, person, decision):
    """The browser is a script that notes the address which it is asked to open."""
    browser, opened = shell.home / "browser", shell.home / "opened"
    browser.write_text('#!/bin/sh\necho "$1" > opened\n')
    browser.chmod(0o700)
    opened.unlink(missing_ok=True)
    with ThreadPoolExecutor(1) as thread, signed_in_http(server, person) as http:
        shown = thread.submit(
            shell.on_terminal, None, "login", shell.url, BROWSER=str(browser), DISPLAY=":none"
        )
        [page] = shell.lines("opened")
        http.post(page, data={"decision": decision})
        assert f"Confirm the code {page.rpartition('=')[2]}" in shown.result()
        return shown.result()


def test_a_confirmed_code_gives_a_stored_login_that_leaves_no_token_behind(shell, server, live):
    def labels():
        return [
            token["label"].partition(" on ")[0] for token in live.person.list_tokens(member="me")["tokens"]
        ]

    assert "The login was denied" in log_in_by_code(shell, server, live.person, "deny")
    assert not list(shell.home.rglob("logins.json"))
    for _ in range(2):
        assert "Logged in as owner" in log_in_by_code(shell, server, live.person, "confirm")
    assert labels() == ["claimboard login", "admin token"]
    assert shell.json(None, "whoami")["id"] == live.person.id
    assert "needs a person at a terminal" in shell(None, "call", "create_token", "member=me", code=4).stderr
    shell(None, "logout")
    assert labels() == ["admin token"]


def test_an_agents_terminal_is_given_no_code_but_may_store_its_own_token(shell, live):
    assert "needs a person at a terminal" in shell.on_terminal(None, "login", shell.url, CURSOR_AGENT="1")
    assert (
        "Logged in as agent" in shell(None, "login", "--with-token", shell.url, input=live.agent.token).stderr
    )
