"""`claimboard init` and `doctor`, in real repositories."""

import json
import shlex
import shutil
import tomllib

import pytest

from claimboard.cli.onboarding import guesses
from tests.support.repositories import Repository, commit, git, write
from tests.support.shell import Shell
from tests.support.waiting import eventually

FILE = "claimboard.toml"
QUICK = "--verify", "true", "--no-try", "--yes"


@pytest.fixture
def shell(tmp_path, server):
    (home := tmp_path / "home").mkdir()
    with Shell(home, server.url) as shell:
        yield shell


@pytest.fixture
def new_shop(tmp_path, monkeypatch):
    """A repository that has not opted in. Commands in this process start there."""

    def make(files=None, remote=False, **keys):
        shop = Repository(tmp_path, files, remote=remote, **keys)
        commit(shop.root, {FILE: None})
        if remote:
            git(shop.root, "push", "--quiet", "--set-upstream", "origin", shop.base)
        monkeypatch.chdir(shop.root)
        return shop

    return make


def settings(shop):
    return tomllib.loads(shop.read(FILE))


def runners(live, project="checkout"):
    projects = live.person.list_projects(name=project)["projects"]
    return sorted(runner["name"] for each in projects for runner in each["runners"])


def examined(shell, member, **env):
    found = json.loads(shell(member, "doctor", "--json", code=None, **env).stdout)["findings"]
    return {each["part"]: each for each in found}


def test_from_the_questions_to_landed_work_with_a_stored_login(new_shop, shell, live):
    shop = new_shop(
        {
            "Makefile": "test:\n\tcat .env && touch left && mkdir cache && echo '*' > cache/.gitignore\n",
            ".gitignore": ".env\n",
        },
        remote=True,
    )
    write(shop.root, {".env": "SIZE=2\n", "staged": "Mine\n", "Makefile": "test:\n\ttrue\n"})
    git(shop.root, "add", "staged")
    git(shop.root, "config", "user.name", "Pat")
    changes, before = git(shop.root, "status", "--short", "--branch"), shop.tip()
    shell(None, "login", shell.url, input=live.person.token)
    assert "needs a person at a terminal" in shell(None, "init", *QUICK, code=4).stderr

    # The remote, verify, again after the failure, verify, setup, copy, review, the limit, and the commit.
    shown = shell.on_terminal(None, "init", typed="\n" * 6 + "migrations/ '*.lock'\n$20\n\n", cwd=shop.root)
    for words in (".env: No such file", "It passes", "It leaves left.", "Agents stop when five reviews wait"):
        assert words in shown, shown
    assert [each["usdPerDay"] for each in live.person.list_controls()["controls"]] == [20]
    assert settings(shop) == {
        "project": "checkout",
        "base": "main",
        "remote": "origin",
        "verify": "make test",
        "copy": [".env"],
        "review": ["migrations/", "*.lock"],
    }
    assert shop.git("log", "--format=%an", "--name-only", f"{before}..main").split() == ["Pat", FILE]
    assert git(shop.root, "status", "--short", "--branch") == changes
    assert git(shop.root, "rev-parse", "HEAD") == shop.tip()
    [kept] = (shell.home / ".config/claimboard/checkouts").iterdir()
    assert kept.stat().st_mode & 0o777 == 0o600

    key = shell(None, "add", "Look around", "--project", "checkout").stdout.strip()
    assert shell.json(None, "whoami")["kind"] == "person"
    *printed, _, _ = shlex.split(shown.splitlines()[-1])
    script = f"cat {kept} > seen; claimboard whoami >> seen"
    runner = shell.start(None, *printed[1:], "--", "sh", "-c", script, cwd=shop.root)
    eventually(lambda: live.person.status(key) == "done" or runner.poll(), every=0.1)
    assert "checkout-runner (agent)" in shop.read("seen"), runner.log.read_text()
    assert not shutil.which("bwrap") or json.loads(kept.read_text())["token"] not in shop.read("seen")
    found = examined(shell, None)
    assert {found[part]["state"] for part in ("git", "file", "runner", "remote", "base", "push")} == {"ok"}


def test_nothing_changes_until_every_question_is_answered_and_verify_passes(new_shop, shell, live):
    shop = new_shop(base="trunk")
    before = shop.tip()
    for flags, code, words in [
        (["--yes"], 2, "Pass --verify."),
        (["--verify", "true", "--no-try"], 2, "Pass --review, or --yes"),
        (["--verify", "true", "--no-try", "--review", "all"], 2, "Pass --commit or --no-commit"),
        (["--verify", "test -e built", "--yes"], 1, "Pass --setup or --copy"),
        ([*QUICK, "--base", "nowhere"], 5, "no branch nowhere"),
        ([*QUICK, "--remote", "upstream"], 2, "no remote named upstream"),
        ([*QUICK, "--remote", "http://me:secret@127.0.0.1/x"], 2, "holds a password"),
        ([*QUICK, "--copy", "../out"], 2, "paths inside the repository"),
    ]:
        assert words in shell(live.person, "init", *flags, code=code).stderr
    assert "Only a person" in shell(live.agent, "init", *QUICK, code=4).stderr
    assert (shop.tip(), shop.git("status", "--short"), runners(live)) == (before, "", [])

    flags = (
        "--verify",
        "test -e built",
        "--setup",
        "touch built",
        "--review",
        "none",
        "--commit",
        "-p",
        "shop",
    )
    assert shell(live.person, "init", *flags).stdout.startswith("claimboard agent --tasks ")
    assert settings(shop) == {
        "project": "shop",
        "base": "trunk",
        "verify": "test -e built",
        "setup": "touch built",
        "review": [],
    }
    assert (shop.git("status", "--short"), runners(live, "shop")) == ("", ["shop-runner"])


@pytest.mark.parametrize("checkout", ["ahead", "behind", "on a branch", "on a branch, with no remote"])
def test_only_the_file_gets_onto_base_and_the_person_can_go_on(new_shop, shell, live, checkout):
    shop = new_shop(remote="no remote" not in checkout)
    if checkout == "behind":
        shop.push({"theirs": ""})
    else:
        if checkout != "ahead":
            git(shop.root, "switch", "--quiet", "--create", "mine")
        commit(shop.root, {"private": ""})
    write(shop.root, {"README.md": "Half written"})
    before = shop.tip()
    shell(live.person, "init", *QUICK)
    assert shop.git("log", "--format=", "--name-only", f"{before}..main") == FILE
    assert (shop.root / "README.md").read_text() == "Half written"
    assert not (shop.root / "theirs").exists()
    git(shop.root, "switch", "--quiet", "main")
    if shop.origin != shop.root:
        git(shop.root, "pull", "--quiet", "--no-rebase")
    assert git(shop.root, "status", "--short") == " M README.md"


def test_again_and_in_a_second_clone_it_keeps_settings_and_runners(new_shop, shell, live, monkeypatch):
    shop = new_shop(remote=True)
    early = shop.another_checkout()
    shell(live.person, "init", *QUICK)
    later = shop.push({FILE: shop.read(FILE) + "\n# Ours are slow.\ntimeout = 9000\n"})
    tokens = live.person.list_tokens()["tokens"]
    shell(live.person, "init", "--no-try")
    assert (shop.tip(), live.person.list_tokens()["tokens"]) == (later, tokens)

    monkeypatch.chdir(early)  # It was cloned before there was a file.
    shell(live.person, "init", "--no-try", "--remote", "origin")
    assert (shop.tip(), runners(live)) == (later, ["checkout-runner", "checkout-runner-2"])
    git(early, "pull", "--quiet", "--ff-only")
    shell(live.person, "init", "--no-try", "--review", "docs/", "--agent", live.agent.name, "--commit")
    assert shop.read(FILE).endswith('# Ours are slow.\ntimeout = 9000\nreview = ["docs/"]')
    assert len(runners(live)) == 3

    monkeypatch.chdir(shop.root)
    for token in live.person.list_tokens(member="checkout-runner")["tokens"]:
        live.person.revoke_token(tokenId=token["tokenId"])
    assert "claimboard init" in shell(live.person, "run", "true", code=4).stderr
    shell(live.person, "init", "--no-try")
    assert "act as checkout-runner, which may verify" in examined(shell, live.person)["runner"]["seen"]


def test_two_repositories_do_not_come_to_share_a_project_by_accident(new_shop, shell, live, monkeypatch):
    shop = new_shop()
    live.person.update_project(name="checkout", runners=[live.agent.id])
    assert "Pass --project." in shell(live.person, "init", *QUICK, code=2).stderr
    shell(live.person, "init", *QUICK, "--project", "shop")
    monkeypatch.chdir(shop.another_checkout())
    assert "another checkout lands" in shell(live.person, "init", "--no-try", code=2).stderr


def test_doctor_names_each_thing_that_would_stop_a_runner(new_shop, shell, live, tmp_path):
    def failed(member=live.person, **env):
        found = examined(shell, member, **env).values()
        return {each["part"]: f"{each['seen']} {each['mend']}" for each in found if each["state"] == "failed"}

    shop = new_shop(remote=True)
    write(shop.origin, {"hooks/pre-receive": "#!/bin/sh\necho Protected; exit 1\n"})
    (shop.origin / "hooks/pre-receive").chmod(0o755)
    assert "Protected" in shell(live.person, "init", *QUICK, code=1).stderr
    assert "There is no claimboard.toml on main" in failed()["base"]
    (shop.origin / "hooks/pre-receive").unlink()
    shell(live.person, "init", "--no-try", "--commit")
    assert examined(shell, live.agent)["runner"]["state"] == "warning"
    live.person.update_project(name="checkout", runners=[])
    git(shop.root, "remote", "set-url", "--push", "origin", tmp_path / "gone")
    assert failed().keys() >= {"runner", "push"}
    git(shop.root, "remote", "set-url", "origin", tmp_path / "gone")
    assert "cannot be reached" in failed()["remote"]
    write(
        shop.root,
        {FILE: 'project = "checkout"\nverfy = "true"\n', "old/git": "#!/bin/sh\necho git version 2.9.5"},
    )
    assert "line 2" in failed()["file"]
    (shop.root / "old/git").chmod(0o755)
    assert "Install git 2.39" in failed(PATH=str(shop.root / "old"))["git"]


@pytest.mark.parametrize(
    ("files", "setup", "verify"),
    [
        ({"uv.lock": "", "Makefile": "check: lint\n"}, "uv sync", "make check"),
        (
            {"pyproject.toml": "[project]\n"},
            "python3 -m venv .venv && .venv/bin/pip install -q -e . pytest",
            ".venv/bin/python -m pytest",
        ),
        (
            {"package.json": '{"scripts": {"test": "jest"}}', "package-lock.json": ""},
            "npm ci",
            "npm run test",
        ),
        ({"package.json": "[", "go.mod": "", "Makefile": "test := 1\n"}, None, "go test ./..."),
        ({"README.md": ""}, None, None),
    ],
)
def test_the_commands_that_it_suggests(tmp_path, files, setup, verify):
    write(tmp_path, files)
    assert guesses.commands(tmp_path) == guesses.Commands(setup, verify)
