"""Runs the blocks of docs/recipes.md as they are written."""

import re
from pathlib import Path

import pytest
import yaml

RECIPES = (Path(__file__).parents[2] / "docs/recipes.md").read_text()
GIT = "git -c user.name=A -c user.email=a@example.com"


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", RECIPES, re.DOTALL)


def write_script(file, text):
    file.parent.mkdir(exist_ok=True)
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)


@pytest.fixture
def sh(shell):
    return lambda member, line, **options: shell.run(member, "-ec", line, program="sh", **options)


def test_the_ci_job(shell, sh, live):
    key = live.person.add()
    [job] = yaml.safe_load(*blocks("yaml"))["jobs"].values()
    given = {
        "vars.CLAIMBOARD_URL": shell.url,
        "secrets.CLAIMBOARD_TOKEN": live.agent.token,
        "inputs.task": key,
    }
    env = {name: given[value.strip("${ }")] for name, value in job["env"].items()} | {"GITHUB_RUN_ID": "77"}
    _, work, on_failure = job["steps"]

    write_script(shell.home / "ci/work.sh", "echo A test failed; exit 2")
    sh(None, work["run"], code=2, **env)
    sh(None, on_failure["run"], **env)
    record = live.person.get_task(id=key)
    assert (record["task"]["status"], record["comments"][0]["text"]) == ("todo", "CI failed in run 77")
    assert "A test failed" in record["runs"][0]["reason"]

    write_script(
        shell.home / "ci/work.sh", f"git init -q; {GIT} commit -q --allow-empty -m Fix; git rev-parse HEAD"
    )
    sh(None, work["run"], **env)
    [receipt] = live.person.get_task(id=key)["receipts"]
    assert (live.person.status(key), receipt["artifacts"][0]["uri"]) == ("done", receipt["outcome"])


def test_the_crontab(shell, sh, live):
    secrets = blocks("sh")[0].replace("https://board.example.com", shell.url)
    (shell.home / ".claimboard.env").write_text(secrets.replace("cb_your_token", live.agent.token))
    write_script(shell.home / "check-backups.sh", "echo All restorable")
    live.person.add("Not cron's")
    lines = blocks("crontab")[0].splitlines()
    assert not re.search(r"(?<!\\)%", "".join(lines))  # Cron ends the command at a bare one.
    add, work = (line.split(maxsplit=5)[5].replace(r"\%", "%") for line in lines)

    assert sh(None, add) == sh(None, add) == ""
    assert "All restorable" in sh(None, work)
    assert sh(None, work) == ""
    assert [task["status"] for task in live.person.search()["tasks"]] == ["done", "todo"]


def test_asking_an_agent(shell, sh, live):
    shell.runner(live.member("agent", "reviewer"), "grep '^+[a-z]'")
    sh(None, f"git init -q; echo old > file; git add file; {GIT} commit -qm First; echo new > file")
    assert sh(live.agent, blocks("sh")[1]) == "+new\n"


def test_deciding_from_a_script(shell, sh, live):
    key = live.person.add(needsReview=True)
    live.agent.complete_task(**live.agent.claim(key), outcome="Built")
    (shell.home / ".release-token").write_text(live.person.token)
    sh(None, blocks("sh")[2], TASK=key, CLAIMBOARD_URL=shell.url)
    assert live.person.status(key) == "done"
