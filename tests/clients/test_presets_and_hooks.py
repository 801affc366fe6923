import json
import os
import pty
import re
import subprocess
from contextlib import contextmanager

import pytest

from tests.clients.stand_in import MESSAGES, RESPONSES, StandIn
from tests.support.server import Server
from tests.support.shell import Shell, closed, has_ended
from tests.support.waiting import eventually


@pytest.fixture
def shell(desk, server):
    with Shell(desk.home, server.url, desk.env) as shell:
        yield shell


@pytest.mark.parametrize(
    ("preset", "tools", "write"),
    [
        ("claude", "mcp__claimboard__", ("Bash", {"command": "touch written"})),
        ("codex", "mcp__claimboard_turn__", ("exec_command", {"cmd": "touch written"})),
    ],
)
def test_a_preset_delegates_within_its_turn_and_may_do_nothing_else(desk, shell, live, preset, tools, write):
    desk.run("git", "init", "-q")
    shell(live.person, "connect", preset, "--agent", "bystander")
    trigger = f"{tools}agent_trigger", {"recipient": live.rival.id, "task": "Help"}
    with StandIn(desk, trigger, write, "All done") as model:
        runner = shell.start(live.agent, "agent", "--preset", preset)
        id = live.person.send_message(recipient=live.agent.id, text="/clear the desk")["threadId"]
        thread = closed(live.person, id)
    assert (thread["state"], thread["result"]) == ("answered", "All done"), runner.log.read_text()
    assert "/clear the desk" in model.heard()
    delegated = live.person.list_threads()["threads"][0]
    assert (delegated["from"], delegated["parentThreadId"]) == (live.agent.id, id), runner.log.read_text()
    assert not (desk.home / "written").exists()
    assert preset == "claude" or '"mcp__claimboard"' not in model.heard()


@pytest.mark.parametrize("preset", ["claude", "codex"])
@pytest.mark.parametrize("on_a_plan", [False, True])
def test_a_preset_at_its_limit_leaves_the_request_queued(desk, shell, live, preset, on_a_plan):
    desk.run("git", "init", "-q")
    id = live.person.send_message(recipient=live.agent.id, text="Hello")["threadId"]
    error = {"type": "usage_limit_reached" if on_a_plan else "rate_limit_error", "message": "Too many"}
    headers = {"Content_Type": "application/json", "x_should_retry": "false"}
    with StandIn(desk) as model:
        if on_a_plan:
            desk.env["CLAUDE_CODE_OAUTH_TOKEN"] = desk.env.pop("ANTHROPIC_API_KEY")
            headers["anthropic_ratelimit_unified_status"] = "rejected"
            headers["anthropic_ratelimit_unified_representative_claim"] = "five_hour"
        for path in (MESSAGES, RESPONSES):
            model.serve(path, 429, body=json.dumps({"type": "error", "error": error}).encode(), **headers)
        runner = shell.start(live.agent, "agent", "--preset", preset)
        eventually(lambda: "Backing off" in runner.log.read_text())
    assert "at its usage limit" in runner.log.read_text()
    assert live.person.get_thread(threadId=id)["state"] in ("queued", "working")


def test_a_user_grants_claude_more_after_the_dashes(desk, shell, live):
    key = live.person.add()
    steps = (
        ("Bash", {"command": "touch written"}),
        ("mcp__claimboard__create_tasks", {"tasks": [{"title": "More"}]}),
    )
    with StandIn(desk, *steps, "Written"):
        shell.run(live.agent, "run", "--preset", "claude", "--", "--allowedTools", "Bash(touch *)")
    assert (desk.home / "written").exists()
    assert live.person.get_task(id=key)["receipts"][0]["outcome"] == "Written"
    assert live.person.status("T-2") == "todo"


def test_a_user_grants_codex_more_after_the_dashes(desk, shell, live):
    live.person.add()
    grants = "--skip-git-repo-check", "--sandbox", "workspace-write"
    with StandIn(desk, ("exec_command", {"cmd": "touch written"}), "Written"):
        shell.run(live.agent, "run", "--preset", "codex", "--", *grants)
    assert (desk.home / "written").exists()


@pytest.mark.parametrize("inherited", [None, "cli", "claude-desktop", "claude-code-github-action"])
def test_the_hooks_do_not_keep_a_headless_claude_from_exiting(desk, shell, live, inherited):
    desk.env |= {"CLAUDE_CODE_ENTRYPOINT": inherited} if inherited else {}
    live.person.add(description="A long story. " * 7000)
    shell(live.agent, "connect", "claude", "--hooks")
    with StandIn(desk, ("mcp__claimboard__start_task", {}), "Claimed"):
        said = desk.run("timeout", "60", "claude", "-p", "--allowedTools", "mcp__claimboard__*", stdin="Work")
    assert said == "Claimed\n"
    [memory] = desk.home.rglob("conversations/*")
    assert live.person.get_task(id="T-1")["runs"][0]["runId"] in memory.read_text()


@pytest.mark.parametrize("started_by", ["preset", "user"])
def test_headless_codex_sees_all_of_a_long_answer_and_may_complete(desk, shell, live, started_by):
    key = live.person.add(description="語" * 40_000)
    tools = "mcp__claimboard_turn__" if started_by == "preset" else "mcp__claimboard__"

    def complete():
        return f"{tools}complete_task", model.lease() | {"outcome": "By the tool"}

    first = "get_task" if started_by == "preset" else "start_task"
    with StandIn(desk, (f"{tools}{first}", {"id": key}), complete, "Finished") as model:
        if started_by == "preset":
            shell.run(live.agent, "run", "--preset", "codex", "--", "--skip-git-repo-check")
        else:
            shell(live.agent, "connect", "codex")
            desk.run("codex", "exec", "--skip-git-repo-check", "-", stdin="Work")
    shown = next(item["output"] for item in model.requests[-1].json()["input"] if "output" in item)
    assert "task.description" in str(shown)
    assert not re.search(r"\d+ \w+ truncated", str(shown)), "Codex cut it"
    assert live.person.get_task(id=key)["receipts"][0]["outcome"] == "By the tool"


def test_claude_code_is_shown_its_token_and_gets_it_back_after_a_compaction(desk, shell, live):
    live.person.add(description="A long story. " * 7000)
    shell(live.agent, "connect", "claude", "--hooks")
    streams = "--input-format", "stream-json", "--output-format", "stream-json", "--verbose"
    command, pipe = ["claude", "-p", *streams, "--allowedTools", "mcp__claimboard__*"], subprocess.PIPE
    with (
        StandIn(desk, ("mcp__claimboard__start_task", {}), "Claimed") as model,
        subprocess.Popen(command, cwd=desk.home, env=desk.env, stdin=pipe, stdout=pipe, text=True) as claude,
    ):
        for text in ("Work", "/compact", "Go on"):
            said = {"type": "user", "message": {"role": "user", "content": text}}
            print(json.dumps(said), file=claude.stdin, flush=True)
            next(line for line in map(json.loads, claude.stdout) if line["type"] == "result")
        claude.kill()
    assert max(request.body.count(b"A long story.") for request in model.requests) > 2000
    token = re.search("lease_[0-9a-f]{40}", model.heard())[0]
    last = model.requests[-1].body.decode()
    assert ("A long story." in last, f"and leaseToken {token}" in last) == (False, True)


def test_codex_reads_what_connect_wrote(desk, shell, live):
    shell(live.person, "connect", "codex")
    with desk.codex() as codex:
        listed = codex.call("claimboard", "agent_list")["structuredContent"]
    assert next(agent["name"] for agent in listed["agents"] if agent["id"] == listed["you"]) == "codex"


def test_claude_codes_hooks_renew_a_lease_and_wake_the_conversation(desk, shell, tmp_path):
    with Server(tmp_path / "server", lease_seconds=20) as server:
        live, shell.url = server.workspace(), server.url
        key = live.person.add()
        shell(live.agent, "connect", "claude", "--hooks")

        def busy():
            live.person.update_task(id=key, comment="Mind the tests")
            return "Bash", {"command": "sleep 5; false"}  # A quarter of the lease, in a tool that fails.

        steps = ("mcp__claimboard__start_task", {}), busy, "Resting"
        with StandIn(desk, *steps) as model, interactive_claude(desk, "Bash", "mcp__claimboard__*"):
            eventually(lambda: "owner: Mind the tests" in model.heard())
            [run] = live.person.get_task(id=key)["runs"]
            assert run["lastHeardAt"] != run["startedAt"]

            [memory] = desk.home.rglob("conversations/*")
            waiter = eventually(lambda: re.search(r'"waiter": (\d+)', memory.read_text()))[1]
            live.person.send_message(recipient=live.agent.id, text="Hello")
            eventually(lambda: "you have mail" in model.heard())
            last = eventually(lambda: re.search(rf'"waiter": (?!{waiter})(\d+)', memory.read_text()))[1]
        eventually(lambda: has_ended(last))


@contextmanager
def interactive_claude(desk, *tools):
    """Claude Code on a terminal, as for a user who has been through its first questions."""
    file = desk.home / ".claude.json"
    answered = {
        "hasCompletedOnboarding": True,
        "customApiKeyResponses": {"approved": [desk.env["ANTHROPIC_API_KEY"]]},
        "projects": {str(desk.home): {"hasTrustDialogAccepted": True}},
    }
    file.write_text(json.dumps(json.loads(file.read_text()) | answered))
    ours, theirs = pty.openpty()
    command = ["claude", "Work", "--allowedTools", *tools, "--permission-mode", "dontAsk"]
    with (
        subprocess.Popen(["cat"], stdin=ours, stdout=subprocess.DEVNULL) as screen,
        subprocess.Popen(command, cwd=desk.home, env=desk.env, stdin=theirs, stdout=theirs) as claude,
    ):
        os.close(ours)
        os.close(theirs)
        try:
            yield
        finally:
            claude.kill()
            screen.kill()
