import asyncio
import html
import re
import subprocess
from contextlib import closing

import pytest
from click.testing import CliRunner

from claimboard.board.authentication import admin, sessions
from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.settings import Settings
from claimboard.board.service import Board
from claimboard.board.storage.transaction import Caller, Role
from claimboard.cli.main import main
from claimboard.runtime.greeting import greeting
from tests.support.templates import with_schema

PASSWORD = "a long enough password"


@pytest.fixture
def empty(tmp_path):
    with closing(Board(with_schema(Settings(data_dir=tmp_path)))) as board:
        yield board


def link_in(text):
    return next((word.rpartition("/")[2] for word in text.split() if "/join/" in word), None)


def printed_link(board):
    return link_in(asyncio.run(greeting(board)))


def as_stranger(board, procedure, **arguments):
    """Gives the person who is then signed in."""
    signed_in = asyncio.run(board.call(Caller.stranger("here"), procedure, arguments))
    return asyncio.run(board.authenticate(sessions.cookie_for(signed_in.session_key)))


def join(board, link, name="Ann"):
    return as_stranger(board, "join", token=link, name=name, password=PASSWORD)


def run_admin(board, *arguments):
    return CliRunner().invoke(main, ["admin", *arguments, "--data-dir", str(board.settings.data_dir)])


def test_each_start_prints_a_link_until_one_of_them_makes_the_owner(empty):
    first, second = printed_link(empty), printed_link(empty)
    assert join(empty, first).role is Role.OWNER
    assert printed_link(empty) is None
    for link in first, second:
        with pytest.raises(Refusal, match="has been used"):
            join(empty, link, "Intruder")


@pytest.mark.parametrize("workspace", ["default", "team"])
def test_the_link_gives_a_password_to_an_owner_who_has_only_a_token(empty, workspace):
    token = admin.token_for(empty, workspace, "person", "Ben")
    assert join(empty, printed_link(empty)).id == asyncio.run(empty.authenticate(token)).id
    # With one workspace in use, nobody has to name it.
    assert as_stranger(empty, "sign_in", name="ben", password=PASSWORD, address="here").name == "Ben"


def test_a_link_printed_before_that_owner_was_made_is_theirs_too(empty):
    link = printed_link(empty)
    admin.token_for(empty, "default", "person", "Ben")
    assert join(empty, link).name == "Ben"


def test_the_command_line_starts_a_workspace_and_hands_it_on(empty):
    assert join(empty, link_in(run_admin(empty, "link", "--workspace", "team").stdout)).role is Role.OWNER
    admin.token_for(empty, "team", "person", "Ben")
    seen_by_ann = link_in(run_admin(empty, "link", "--workspace", "team", "--person", "ben").stdout)
    assert run_admin(empty, "owner", "Ben", "--workspace", "team").stdout == "Ben is now the owner.\n"
    assert run_admin(empty, "people").stdout == "team\tAnn\tmember\nteam\tBen\towner\n"
    with pytest.raises(Refusal, match="withdrawn"):
        join(empty, seen_by_ann)


def test_a_mistyped_name_creates_nothing(empty):
    admin.token_for(empty, "default", "person", "Ben")
    for mistyped in ("--person", "Bne"), ("--person", "Ben", "--workspace", "defualt"):
        result = run_admin(empty, "link", *mistyped)
        assert (result.exit_code, result.stdout) == (1, "")
        assert "There is no" in result.stderr
    assert run_admin(empty, "people").stdout == "default\tBen\towner\n"


@pytest.mark.parametrize("command", ["link", "people", "owner Ben", "backup saved"])
def test_a_place_with_no_board_is_refused_and_nothing_is_made(
    tmp_path, new_database_url, monkeypatch, command
):
    monkeypatch.chdir(tmp_path)
    for url in new_database_url(), f"sqlite:///{tmp_path}/wrong.db":
        arguments = ["admin", *command.split(), "--data-dir", "wrong"]
        result = CliRunner().invoke(main, arguments, env={"CLAIMBOARD_DATABASE_URL": url})
        assert (result.exit_code, result.stdout, list(tmp_path.iterdir())) == (1, "", [])
        assert "There is no board in" in result.stderr


def test_the_sign_in_pages_command_works_as_pasted_and_its_link_has_the_servers_port(server, tmp_path):
    [command] = re.findall(r"<pre>(.*admin link.*)</pre>", html.unescape(server.http.get("/signin").text))
    bare = {"HOME": str(tmp_path), "PATH": ""}
    pasted = subprocess.run(command, shell=True, env=bare, cwd=tmp_path, capture_output=True, text=True)
    assert pasted.stdout.startswith(f"{server.url}/join/"), pasted.stderr
    assert server.http.get(pasted.stdout.strip()).status_code == 200
    assert "No server" not in pasted.stderr


@pytest.mark.parametrize(
    ("setting", "value", "words"),
    [
        ("PUBLIC_URL", "https://example.com/board", "cannot have a path (/board), since"),
        ("PUBLIC_URL", "example.com", "must be an http or https address"),
        ("MAIL_FROM", "board", "must look like board@example.com"),
        ("WORKER_BUILD_ID", "a b", "must be up to 100 letters"),
    ],
)
def test_a_setting_of_the_wrong_form_is_refused_in_words(tmp_path, setting, value, words):
    arguments = ["admin", "people", "--data-dir", str(tmp_path)]
    result = CliRunner().invoke(main, arguments, env={f"CLAIMBOARD_{setting}": value})
    assert result.stderr.startswith(f"claimboard: CLAIMBOARD_{setting}: {words}")
