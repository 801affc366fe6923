"""`claimboard logs`, and the log of a real command."""

import json

from tests.support.delegation import Runner
from tests.support.logs import append
from tests.support.shell import gate
from tests.support.waiting import eventually


def test_a_commands_output_is_followed_live_masked_and_as_text(shell, live):
    key = live.person.add()
    follower = shell.start(live.person, "logs", key, "--follow")
    script = rf"""printf 'one \033]0;title\007\nkey: open-'; {gate()}; echo sesame; printf oops >&2; exit 3"""
    runner = shell.start(live.agent, "run", "--", "sh", "-c", script, SHOP_TOKEN="open-sesame")
    eventually(lambda: "one" in follower.log.read_text())
    shell.open_gate()
    assert (runner.wait(60), follower.wait(60)) == (3, 0)
    *printed, last = follower.log.read_text().split("Run 1, by agent:\n")[1].splitlines()
    assert sorted(printed) == ["key: [hidden]", "one \\u001b]0;title\\u0007", "oops"]
    assert last == "-- The command exited with code 3."


def test_tool_calls_are_folded_and_any_run_or_thread_can_be_named(shell, live):
    person, agent = live.person, live.agent
    key = person.add()
    assert "Nothing is logged" in shell(person, "logs", key).stderr
    first = agent.start_turn(id=key)
    append(agent, first, 1, "Bash: ls\n-l\n-a", kind="tool")
    agent.end_turn(turnId=first["turnId"], ending="stopped")
    append(agent, agent.start_turn(id=key), 1, "again")
    assert shell(person, "logs", key).stdout == "again\n"
    assert shell(person, "logs", key, "--run", "1").stdout == "> Bash: ls (+2 lines)\n"
    assert shell(person, "logs", first["claim"]["runId"], "--full").stdout == "> Bash: ls\n  -l\n  -a\n"
    shell(person, "logs", key, "--run", "3", code=5)

    thread = person.send_message(recipient=live.rival.id, text="Hello")["threadId"]
    append(live.rival, Runner(live, live.rival).next(), 1, "\x9b2J", kind="message")
    printed = shell(person, "logs", thread, "--json").stdout
    assert (json.loads(printed)["text"], "\x9b" in printed) == ("\x9b2J", False)
