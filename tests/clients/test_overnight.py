"""What the real programs report of a turn, and how they are asked to go on."""

import re
import time
from contextlib import suppress
from datetime import datetime

import psutil
import pytest

from tests.clients.scripted import CACHED, GEMINI_MODEL, INPUT, OUTPUT, Limit, Scripted
from tests.support.repositories import Repository
from tests.support.shell import Shell
from tests.support.waiting import eventually
from tests.support.watching import answer, asked, log

each_preset = pytest.mark.parametrize("preset", ["claude", "codex", "gemini"])
BOARD = {"claude": "mcp__claimboard__", "codex": "mcp__claimboard_turn__", "gemini": "mcp_claimboard_"}
CLAUDE_MODEL = "claude-sonnet-4-5"
USD_PER_ANSWER = (600 * 3 + 100 * 3.75 + CACHED * 0.3 + OUTPUT * 15) / 10**6  # At that model's prices.


@pytest.fixture
def shell(desk, server):
    desk.run("git", "init", "-q")
    desk.env["ANTHROPIC_MODEL"] = CLAUDE_MODEL
    with Shell(desk.home, server.url, desk.env) as shell:
        yield shell


def command(preset, line, *, beyond_its_sandbox=False):
    if preset == "codex":
        more = {"sandbox_permissions": "require_escalated", "justification": "I need to"}
        return "exec_command", {"cmd": line} | (more if beyond_its_sandbox else {})
    return "Bash" if preset == "claude" else "run_shell_command", {"command": line}


def sleeps(runner):
    with suppress(psutil.NoSuchProcess):
        return any(each.name() == "sleep" for each in psutil.Process(runner.pid).children(recursive=True))


def assert_used(person, preset, answers):
    [row] = person.get_usage(by="model")["rows"]
    model = {"claude": CLAUDE_MODEL, "codex": "stand-in", "gemini": GEMINI_MODEL}[preset]
    figures = [row[name] for name in ("key", "inputTokens", "cachedTokens", "outputTokens")]
    assert figures == [model, answers * INPUT, answers * CACHED, answers * OUTPUT]
    if preset == "claude":
        assert (row["costUsd"], row["estimated"]) == (pytest.approx(answers * USD_PER_ANSWER), False)


@each_preset
def test_a_conversation_is_logged_resumed_and_counted_once(desk, shell, live, preset):
    key = live.person.add()

    def ask():
        return f"{BOARD[preset]}request_input", model.lease() | {"question": "Which colour?"}

    with Scripted(desk, ask, "I have asked", "Painted", "Painted again") as model:
        shell.run(live.agent, "run", "--preset", preset)
        assert_used(live.person, preset, 2)
        assert answer(live.person, "Ultramarine") == "Which colour?"
        assert "Painted\n" in shell.run(live.agent, "run", "--preset", preset)
        assert all(words in model.last_heard() for words in ("I have asked", "Ultramarine"))
        [item] = live.person.get_inbox()["items"]
        live.person.review_task(id=key, itemId=item["itemId"], decision="rework", note="Two coats")
        shell.run(live.agent, "run", "--preset", preset)
        assert all(words in model.last_heard() for words in ("I have asked", "Painted", "Two coats"))
    assert_used(live.person, preset, 4)
    entries = log(live.person, key)
    assert [text for kind, text in entries if kind == "message"] == [
        "I have asked",
        "Painted",
        "Painted again",
    ]
    assert ["request_input" in text for kind, text in entries if kind == "tool"] == [True]
    assert ["questionId" in text for kind, text in entries if kind == "result"] == [True]
    assert not re.search("lease_[0-9a-f]{40}", str(entries))


@each_preset
def test_only_what_a_person_allows_is_done(desk, shell, live, preset):
    key = live.person.add()
    steps = [command(preset, f"touch {name}", beyond_its_sandbox=True) for name in ("refused", "allowed")]
    with Scripted(desk, *steps, "Done") as model:
        runner = shell.start(live.agent, "run", "--preset", preset)
        assert "touch refused" in answer(live.person, "Refuse")
        assert "touch allowed" in asked(live.person)["question"]
        assert live.person.get_task(id=key)["runs"][0]["state"] == "held"
        assert not (desk.home / "allowed").exists()
        answer(live.person, "Allow")
        assert runner.wait(60) == 0, runner.log.read_text()
    assert [(desk.home / name).exists() for name in ("refused", "allowed")] == [False, True]
    assert preset == "gemini" or "owner refused this" in model.last_heard()
    assert live.person.get_task(id=key)["receipts"][0]["outcome"] == "Done"


@each_preset
def test_at_a_usage_limit_the_runner_waits_and_the_conversation_goes_on(desk, shell, live, preset):
    key, reset = live.person.add(), int(time.time()) + 7200
    with Scripted(desk, (f"{BOARD[preset]}get_task", {"id": key}), Limit(reset)) as model:
        desk.env["CLAUDE_CODE_OAUTH_TOKEN"] = desk.env.pop("ANTHROPIC_API_KEY")
        runner = shell.start(live.agent, "agent", "--tasks", "--preset", preset)
        eventually(lambda: "Backing off" in runner.log.read_text(), timeout=90)
        [agent] = (each for each in live.person.agent_list()["agents"] if each["id"] == live.agent.id)
        assert "usage limit" in agent["why"], runner.log.read_text()
        assert 0 <= datetime.fromisoformat(agent["resumesAt"]).timestamp() - reset + 1 <= 65
        assert_used(live.person, preset, 1)
        runner.terminate()
        runner.wait(30)
        model.go_on_with("Done")
        shell.run(live.agent, "run", "--preset", preset)
    assert "another turn on the same work" in model.last_heard()
    assert_used(live.person, preset, 2)


@each_preset
def test_a_stopped_turn_is_counted_and_goes_on_in_whichever_tree_is_free(desk, shell, live, preset):
    shop = Repository(desk.home / "shop", verify="sleep 600; touch ran.txt")
    key, other = live.person.add(project="shop"), live.person.add(project="shop")
    with Scripted(desk, command(preset, "sleep 600")) as model:
        first = shell.start(live.agent, "run", "--task", key, "--preset", preset, cwd=shop.root)
        eventually(lambda: sleeps(first), timeout=90)
        first.terminate()
        first.wait(30)
        shell.start(
            live.agent, "run", "--task", other, "--", "sh", "-c", "pwd > ~/taken; sleep 600", cwd=shop.root
        )
        shell.lines("taken")
        model.go_on_with(
            command(preset, "touch ran.txt"), (f"{BOARD[preset]}get_task", {"id": key}), Limit(0)
        )
        second = shell.start(live.agent, "run", "--task", key, "--preset", preset, cwd=shop.root)
        second.wait(90)
    assert "ran.txt" in shop.files(f"claimboard/{key}-2"), second.log.read_text()
    assert ("another turn on the same work" in model.last_heard()) == (preset != "gemini")
    assert_used(live.person, preset, 3)


def test_claude_code_stops_at_what_the_task_may_cost(desk, shell, live):
    key = live.person.add()
    live.person.set_spend_limit(usdPerTask=2.5 * USD_PER_ANSWER)
    with Scripted(desk, command("claude", "ls")):
        shell.run(live.agent, "run", "--preset", "claude", code=1)
    assert_used(live.person, "claude", 3)
    assert [(item["key"], item["kind"]) for item in live.person.get_inbox()["items"]] == [(key, "stuck")]


def test_gemini_edits_its_tree_unasked_and_shows_a_person_any_other_edit(desk, shell, live):
    shop, key = Repository(desk.home / "shop"), live.person.add(project="shop")
    writes = [
        ("write_file", {"file_path": name, "content": "New\n"}) for name in ("new.txt", ".gemini/notes.md")
    ]
    with Scripted(desk, *writes, "Done"):
        runner = shell.start(live.agent, "run", "--preset", "gemini", cwd=shop.root)
        assert "notes.md\n@@ -0,0 +1,2 @@\n+New" in answer(live.person, "Refuse")
        assert runner.wait(90) == 0, runner.log.read_text()
    assert shop.files(f"claimboard/{key}-1") == ["README.md", "claimboard.toml", "new.txt"]


def test_a_resumed_claude_may_spend_what_is_left_to_its_task_and_no_more(desk, shell, live):
    key = live.person.add()
    live.person.set_spend_limit(usdPerTask=4.5 * USD_PER_ANSWER)
    look = f"{BOARD['claude']}get_task", {"id": key}
    with Scripted(desk, look, look, "Painted", look) as model:
        shell.run(live.agent, "run", "--preset", "claude")
        [item] = live.person.get_inbox()["items"]
        live.person.review_task(id=key, itemId=item["itemId"], decision="rework", note="Two coats")
        shell.start(live.agent, "run", "--preset", "claude").wait(60)
        assert "Painted" in model.last_heard()
    assert_used(live.person, "claude", 3 + 5)
    assert [item["kind"] for item in live.person.get_inbox()["items"]] == ["stuck"]
