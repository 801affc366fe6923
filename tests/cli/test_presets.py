"""The presets, with small programs that report as the real ones do. tests/clients has the real ones."""

import json
import sys
import time
from datetime import UTC, datetime

import pytest

from tests.support import acp_agent
from tests.support.repositories import Repository
from tests.support.shell import gate
from tests.support.waiting import eventually
from tests.support.watching import answer, asked, log

ACP = "--preset", "acp", "--", sys.executable, "-S", acp_agent.__file__
SECRET = "open-sesame-42"


def install(shell, program, *scripts):
    """Each start of the program runs the next script. A dict in that is printed as JSON."""
    for number, script in enumerate(scripts, 1):
        lines = (
            f"cat <<'END'\n{json.dumps(each)}\nEND" if isinstance(each, dict) else each for each in script
        )
        (shell.home / f"script-{number}").write_text("\n".join(lines))
    file = shell.home / program
    file.write_text(
        '#!/bin/sh\ncat > ~/input; printf "%s\\n" "$*" >> ~/flags\n. ~/script-$(grep -c "" ~/flags)'
    )
    file.chmod(0o755)
    shell.base["PATH"] = f"{shell.home}:{shell.base['PATH']}"


def used(person):
    names = "key", "inputTokens", "cachedTokens", "outputTokens", "costUsd"
    return [tuple(row[name] for name in names) for row in person.get_usage(by="model")["rows"]]


def send_back(person):
    [item] = person.get_inbox()["items"]
    person.review_task(id=item["key"], itemId=item["itemId"], decision="rework", note="Once more")


def resumes_at(live):
    [agent] = (each for each in live.person.agent_list()["agents"] if each["id"] == live.agent.id)
    return agent["resumesAt"] and datetime.fromisoformat(agent["resumesAt"]).timestamp()


INIT = {"type": "system", "subtype": "init", "session_id": "first", "model": "opus[1m]"}


def claude_says(**block):
    usage = {"input_tokens": 7, "cache_read_input_tokens": 3, "output_tokens": 1}
    return {"type": "assistant", "message": {"id": "m", "model": "opus", "content": [block], "usage": usage}}


def claude_result(answers, **more):
    total = {"inputTokens": 7 * answers, "cacheReadInputTokens": 3 * answers, "outputTokens": 5 * answers}
    return {
        "type": "result",
        "subtype": "success",
        "modelUsage": {"opus[1m]": total | {"costUSD": answers / 10}},
    } | more


def test_claude_is_logged_capped_resumed_and_counted_once(shell, live):
    key = live.person.add()
    live.person.set_spend_limit(usdPerTask=1)
    call = claude_says(type="tool_use", name="Bash", input={"command": f"login {SECRET}", "timeout": 5})
    result = {"type": "user", "message": {"content": [{"type": "tool_result", "content": [{"text": "In"}]}]}}
    lost = {"type": "result", "subtype": "error_during_execution", "errors": ["No conversation found"]}
    install(
        shell,
        "claude",
        [INIT, call, {"type": "assistant"}, result, claude_result(1, result="One")],
        [INIT, claude_says(type="text", text="Two"), claude_result(3, result="Two")],
        [lost, "exit 1"],
        [INIT | {"session_id": "second"}, claude_result(4, result="Three")],
    )
    for _ in range(3):
        printed = shell.run(live.agent, "run", "--preset", "claude", SHOP_TOKEN=SECRET)
        send_back(live.person)
    assert ("Three\n" in printed, "{" in printed) == (True, False)
    assert [flags.partition("partial-messages ")[2] for flags in shell.lines("flags")] == [
        "--max-budget-usd 1.000000000",
        "--resume first --max-budget-usd 1.000000000",
        "--resume first --max-budget-usd 1.000000000",
        "--max-budget-usd 1.000000000",
    ]
    assert used(live.person) == [("opus[1m]", 70, 21, 35, 0.7)]
    assert [each for each in log(live.person, key) if each[0] != "note"] == [
        ("tool", "Bash: login [hidden]\n\ntimeout: 5"),
        ("result", "In"),
        ("message", "Two"),
    ]


def test_codex_waits_for_its_reset_and_goes_on_in_the_same_conversation(shell, live):
    key, reset = live.person.add(), (int(time.time()) // 60 + 3000) * 60
    begun = {"type": "thread.started", "thread_id": "first"}
    said = {"type": "item.completed", "item": {"id": "1", "type": "agent_message", "text": "Done"}}
    words = f"You\u2019ve hit your usage limit. Try again at {datetime.fromtimestamp(reset, UTC):%b %dth, %Y %I:%M %p}."

    def completed(answers):
        usage = {"input_tokens": 10 * answers, "cached_input_tokens": 3 * answers, "output_tokens": answers}
        return {"type": "turn.completed", "usage": usage}

    failed = {"type": "turn.failed", "error": {"message": words}}
    install(
        shell, "codex", [begun, said, completed(1)], [begun, failed, "exit 1"], [begun, said, completed(3)]
    )
    flags = "--preset", "codex", "--", "-m", "own"
    runner = shell.start(live.agent, "agent", "--tasks", *flags, TZ="UTC")
    eventually(lambda: live.person.status(key) == "review")
    send_back(live.person)
    assert eventually(lambda: resumes_at(live)) == pytest.approx(reset + 60, abs=1), runner.log.read_text()
    shell.run(live.agent, "run", *flags)
    assert shell.lines("flags")[2].endswith(f"--json --cd {shell.home} resume first -")
    assert used(live.person) == [("own", 30, 9, 3, None)]


def test_silence_ends_a_turn_and_keeps_its_work_but_waiting_for_a_person_does_not(shell, live, tmp_path):
    shop, key = Repository(tmp_path), live.person.add(project="shop")
    request = json.dumps({"tool_name": "Bash", "tool_input": {"command": f"deploy {SECRET}"}})
    retry = json.dumps({"type": "system", "subtype": "api_retry"})
    hook = f"{sys.executable} -m claimboard.cli.runner.presets.hook"
    script = [
        INIT,
        "touch kept; (while sleep 0.1; do [ -e ~/quiet ] || echo Busy; done) &",
        f"claimboard ask Where; {gate('~/answered')}",
        f"echo '{request}' | {hook} > ~/verdict",
        f"while echo '{retry}'; do sleep 0.2; done",
    ]
    install(shell, "claude", script)
    runner = shell.start(
        live.agent, "run", "--preset", "claude", "--stall", "3", cwd=shop.root, SHOP_TOKEN=SECRET
    )

    def outlast_the_limit():
        question = asked(live.person)["question"]
        shell.open_gate("quiet")
        time.sleep(3.5)
        return question

    assert outlast_the_limit() == "Where"
    (shell.home / "quiet").unlink()
    answer(live.person, "Here")
    shell.open_gate("answered")
    assert outlast_the_limit().endswith("Bash: deploy [hidden]")
    answer(live.person, "Not on a Friday")
    assert runner.wait(60) == 124, runner.log.read_text()
    decision = json.loads((shell.home / "verdict").read_text())["hookSpecificOutput"]["decision"]
    assert decision == {"behavior": "deny", "message": "owner refused this, and said: Not on a Friday"}
    assert "kept" in shop.files(f"claimboard/{key}-1")
    assert "reported nothing for too long" in live.person.get_task(id=key)["runs"][0]["reason"]


def says(text, kind="message"):
    return {"sessionUpdate": f"agent_{kind}_chunk", "content": {"type": "text", "text": text}}


def cost(amount):
    return {
        "sessionUpdate": "usage_update",
        "used": 1,
        "size": 9,
        "cost": {"amount": amount, "currency": "USD"},
    }


def heard(shell):
    return [json.loads(line) for line in shell.lines("heard")]


def test_an_acp_agent_asks_only_for_what_its_tree_does_not_cover(shell, live, tmp_path):
    shop, key = Repository(tmp_path, verify="make check"), live.person.add(project="shop")

    def edit(path):
        return {
            "ask": {
                "kind": "edit",
                "title": "Edit",
                "content": [{"type": "diff", "path": path, "newText": "New"}],
            }
        }

    steps = [
        edit("inside.txt"),
        {"ask": {"kind": "execute", "title": "Check", "rawInput": {"command": "make check"}}},
        {"ask": {"name": "mcp__claimboard__get_task", "title": "Read the task"}},
        edit("../outside.txt"),
        {"ask": {"kind": "execute", "title": "make check", "rawInput": {"command": "make deploy"}}},
        *(
            says("Hm", "thought"),
            says(f"Half of {SECRET[:7]}"),
            {"sh": f"cd; {gate()}"},
            says(f"{SECRET[7:]} said"),
        ),
        {"sh": "touch made"},
    ]
    (shell.home / "script").write_text(json.dumps([steps]))
    runner = shell.start(live.agent, "run", *ACP, cwd=shop.root, SHOP_TOKEN=SECRET)
    assert answer(live.person, "Refuse").endswith("+++ ../outside.txt\n@@ -0,0 +1 @@\n+New")
    assert "make deploy" in answer(live.person, "Allow")
    eventually(lambda: ("message", "Half of ") in log(live.person, key))
    shell.open_gate()
    assert runner.wait(60) == 0, runner.log.read_text()
    chosen = [each["result"]["outcome"]["optionId"] for each in heard(shell) if "result" in each]
    assert chosen == ["allow_once", "allow_once", "allow_once", "reject_once", "allow_once"]
    assert live.person.get_task(id=key)["receipts"][0]["outcome"].startswith("Half of [hidden] said")
    assert {("thinking", "Hm"), ("message", "[hidden] said")} < set(log(live.person, key))
    assert "made" in shop.files(f"claimboard/{key}-1")


def test_an_acp_conversation_is_resumed_where_it_can_be_and_counted_once(shell, live):
    key, reset = live.person.add(), int(time.time()) + 7200
    counted = {
        "result": {
            "stopReason": "end_turn",
            "usage": {"inputTokens": 9, "outputTokens": 1, "totalTokens": 10},
        }
    }
    limit = {
        "code": -32003,
        "message": "Quota",
        "data": {"resetsAt": datetime.fromtimestamp(reset, UTC).isoformat()},
    }
    turns = (
        [says("One"), cost(0.1), counted],
        [says("Two"), cost(0.3), counted],
        [cost(0.4), {"error": limit}],
    )
    (shell.home / "script").write_text(json.dumps(turns))
    shell.start(live.agent, "agent", "--tasks", *ACP)
    for is_forgetful in (False, True):
        eventually(lambda: live.person.status(key) == "review")
        if is_forgetful:
            (shell.home / "forgetful").touch()
        send_back(live.person)
    assert eventually(lambda: resumes_at(live)) == pytest.approx(reset, abs=1)
    opened = [each["method"] for each in heard(shell) if "mcpServers" in each["params"]]
    assert opened == ["session/new", "session/load", "session/load", "session/new"]
    assert used(live.person) == [(None, 18, 0, 2, 0.7)]
    assert [text for kind, text in log(live.person, key) if kind == "message"] == ["One", "Two"]


def test_a_command_that_is_no_acp_agent_fails_its_turn(shell, live):
    key = live.person.add()
    shell.run(live.agent, "run", "--preset", "acp", "--", "true", code=1)
    assert "without an answer" in live.person.get_task(id=key)["runs"][0]["reason"]
    for flags in (["--preset", "acp"], ["--stall", "5", "--", "true"], ["--stall", "0", *ACP]):
        shell(live.agent, "run", *flags, code=2)
