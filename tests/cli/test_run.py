"""`claimboard run`, as a real process with scripted commands."""

import json
import math
import os
import pty
import re
import signal
import tty
from pathlib import Path

import pytest

from claimboard.board.basics.settings import Settings
from claimboard.cli.runner import process, prompts
from claimboard.cli.runner.echo import Echo
from tests.support.receiver import Receiver
from tests.support.shell import gate, has_ended, interrupt, is_suspended, kill
from tests.support.waiting import eventually

WITH_A_CHILD = "sleep 600 & echo $! >> pids; echo $$ >> pids; wait"
COMMIT = "git -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m"


def run(script, *options):
    return "run", *options, "--", "sh", "-c", script


def test_the_task_is_the_input_and_the_output_is_the_receipt(shell, live):
    key = live.person.add("Count the $(stars)", description="All of them.")
    printed = shell.run(
        live.agent, *run("env > env; tr a-z A-Z; printf '\\377\\0'"), COPY=f"Bearer {live.agent.token}"
    )
    record = live.person.get_task(id=key)
    assert record["task"]["status"] == "done"
    assert record["receipts"][0]["outcome"] == "T-1: COUNT THE $(STARS)\n\nALL OF THEM.\n\ufffd\ufffd"
    assert "ALL OF THEM." in printed

    given = dict(line.partition("=")[::2] for line in shell.lines("env"))
    assert (given["CLAIMBOARD_RUN_ID"], given["CLAIMBOARD_TASK"]) == (record["runs"][0]["runId"], key)
    assert live.agent.token not in str(given)
    shell(live.agent, "whoami", code=4, CLAIMBOARD_TOKEN=given["CLAIMBOARD_TOKEN"])


def test_a_terminal_shows_the_commands_output_as_text_and_a_file_gets_it_unchanged(shell, live):
    hostile = "\x1b]0;title\x07 \x9b2J hidden\rover"
    for _ in range(2):
        live.person.add(description=hostile)
    script = run("cat > given; cat given; cat given >&2")
    shown = shell.on_terminal(live.agent, *script)
    assert shown.count("\\u001b]0;title\\u0007 \\u009b2J hidden\r\nover") == 2
    assert not re.search("[\x1b\x07\x9b]", shown)

    wrapper = shell.start(live.agent, *script)
    assert wrapper.wait(60) == 0
    assert wrapper.log.read_bytes().count(hostile.encode()) == 2


def test_a_terminal_gets_characters_whole_wherever_a_chunk_ends():
    screen, terminal = pty.openpty()
    tty.setraw(terminal)
    with os.fdopen(screen, "rb") as shown, os.fdopen(terminal, "w", encoding="utf-8") as stream:
        echo = Echo(stream)
        for chunk in (b"caf\xc3", b"\xa9\r", b"\n\xc2", b"\x9b\xc3", b""):
            echo.write(chunk)
        expected = "café\n\\u009b\ufffd".encode()
        assert shown.read(len(expected)) == expected


def test_the_receipt_names_a_commit_that_was_made_but_not_one_that_was_checked_out(shell, live):
    made, moved = live.person.add(), live.person.add()
    shell.run(None, "-c", f"git init -q && {COMMIT} first", program="sh")
    shell.run(live.agent, *run(f"{COMMIT} second; git rev-parse HEAD", "--task", made))
    [receipt] = live.person.get_task(id=made)["receipts"]
    assert receipt["artifacts"] == [{"kind": "commit", "uri": receipt["outcome"]}]
    shell.run(live.agent, *run("git checkout -q HEAD~"))
    assert live.person.get_task(id=moved)["receipts"][0]["artifacts"] == []


def test_of_two_runs_in_one_checkout_none_names_a_commit_that_may_be_the_others(shell, live):
    first, second = live.person.add(), live.person.add()
    shell.run(None, "-c", "git init -q", program="sh")
    alone = f"{COMMIT} alone; git rev-parse HEAD | tee made"
    maker = shell.start(live.agent, *run(f"{alone}; {gate('joined')}; {COMMIT} shared", "--task", first))
    shell.lines("made")
    idler = shell.start(live.rival, *run(f"touch joined; {gate()}", "--task", second))
    assert maker.wait(60) == 0
    shell.open_gate()
    assert idler.wait(60) == 0
    named = [live.person.get_task(id=key)["receipts"][0]["artifacts"] for key in (first, second)]
    assert named == [[{"kind": "commit", "uri": shell.lines("made")[0]}], []]


def test_a_new_repository_or_a_killed_run_does_not_keep_a_commit_from_its_receipt(shell, live):
    first, killed, last = (live.person.add() for _ in range(3))
    shell.run(live.agent, *run(f"git init -q; {COMMIT} first; git rev-parse HEAD", "--task", first))
    wrapper = shell.start(live.rival, *run(f"echo > begun; {gate('never')}", "--task", killed))
    shell.lines("begun")
    wrapper.kill()
    wrapper.wait()
    shell.run(live.agent, *run(f"{COMMIT} last; git rev-parse HEAD", "--task", last))
    for key in (first, last):
        [receipt] = live.person.get_task(id=key)["receipts"]
        assert receipt["artifacts"] == [{"kind": "commit", "uri": receipt["outcome"]}]


def test_a_failure_releases_the_task_and_passes_its_code_on(shell, live):
    key = live.person.add()
    shell.run(live.agent, *run("echo No disk >&2; exit 42"), code=42)
    record = live.person.get_task(id=key)
    assert (record["task"]["status"], record["receipts"]) == ("todo", [])
    assert re.search("code 42.*No disk", record["runs"][0]["reason"], re.DOTALL)


def test_nothing_is_claimed_or_started_in_vain(shell, live):
    touch = run(f"touch {shell.home}/started")
    shell(live.agent, *touch, code=3)
    assert shell(live.agent, "run", "--if-ready", *touch[1:]).output == ""
    key = live.person.add()
    shell(live.agent, "run", "--", "no-such-command", code=127)
    shell(live.agent, "run", "--timeout", "nan", "true", code=2)
    assert "agents add" in shell(live.person, *touch, code=4).stderr
    assert live.person.get_task(id=key)["runs"] == []
    assert not (shell.home / "started").exists()


@pytest.mark.parametrize(
    ("command", "status", "outcomes"),
    [("ask 'Really?'", "doing", []), ("complete Mine", "done", ["Mine"]), ("release Busy", "todo", [])],
)
def test_what_the_command_settled_is_left_alone(shell, live, command, status, outcomes):
    key = live.person.add()
    shell.run(live.agent, *run(f"claimboard {command}; echo Chatter"))
    record = live.person.get_task(id=key)
    assert (record["task"]["status"], [each["outcome"] for each in record["receipts"]]) == (status, outcomes)


@pytest.mark.parametrize(
    ("how", "code", "status"), [("drop", 7, "dropped"), ("ctrl-c", 130, "todo"), ("kill", -9, "doing")]
)
def test_the_whole_process_group_is_ended(shell, live, how, code, status):
    key = live.person.add()
    wrapper = shell.start(live.agent, *run(WITH_A_CHILD))
    pids = shell.lines("pids", 2)
    if how == "drop":
        live.person.review_task(id=key, decision="drop")
    elif how == "ctrl-c":
        interrupt(wrapper)
    else:
        wrapper.kill()
    assert wrapper.wait(60) == code
    eventually(lambda: all(map(has_ended, pids)))
    assert live.person.status(key) == status


def test_a_command_that_overruns_and_ignores_the_polite_signal_is_killed(shell, live):
    key = live.person.add()
    shell.run(live.agent, *run(f"trap '' TERM; {gate('never')}", "--timeout", "0.3"), code=124)
    assert "time limit" in live.person.get_task(id=key)["runs"][0]["reason"]


def test_a_daemon_that_keeps_the_output_open_holds_nothing_up(shell, live):
    key = live.person.add(description="x" * 99_000)  # More than a pipe holds, and never read.
    script = f"setsid sh -c 'echo $$ > daemon; exec sleep 600' & {gate('daemon')}; echo Started"
    try:
        shell.run(live.agent, *run(script))
    finally:
        kill(shell.lines("daemon")[0])
    assert live.person.get_task(id=key)["receipts"][0]["outcome"] == "Started"


def test_a_long_output_is_cut_and_kept_whole(shell, live):
    key = live.person.add()
    shell.run(live.agent, *run("cat > given; seq 200000 | sed 's/$/é/'", "--json-input"))
    outcome = live.person.get_task(id=key)["receipts"][0]["outcome"]
    assert outcome.startswith("1é\n2é\n")
    assert outcome.endswith("\n200000é\n")
    whole = Path(re.search(r"cut here.* are in (\S+),", outcome)[1])
    assert len(whole.read_text().splitlines()) == 200_000
    assert json.loads(shell.lines("given")[0])["claim"]["task"]["key"] == key


def test_a_flood_is_not_left_on_disk(shell, live):
    key = live.person.add()
    shell.runner(live.agent, "echo First; head -c 50000000 /dev/zero | tr '\\0' x; echo Last", "--tasks")
    [receipt] = eventually(lambda: live.person.get_task(id=key)["receipts"])
    assert re.fullmatch(r"First\nx+\n\n\[.* 50,000,011 bytes.*\]\n\nx+Last\n", receipt["outcome"])
    assert not list(shell.home.rglob("*.output"))


def test_no_secret_reaches_the_board(shell, live):
    key, secrets = (
        live.person.add(),
        {"SHOP_API_KEY": "k3y-of-the-shop", "DB": "postgres://me:pa55%2Fword@db/x"},
    )
    script = (
        'set -x; echo "$SHOP_API_KEY $DB pa55/word $CLAIMBOARD_TOKEN $CLAIMBOARD_LEASE_TOKEN"; exit $CODE'
    )
    hidden = "[hidden] postgres://me:[hidden]@db/x [hidden] [hidden] [hidden]"
    shell.run(live.agent, *run(script, "--task", key), code=1, CODE="1", **secrets)
    shell.run(live.rival, *run(script, "--task", key), CODE="0", **secrets)
    record = live.person.get_task(id=key)
    assert (record["receipts"][0]["outcome"], record["runs"][0]["reason"].count(hidden)) == (hidden, 2)


def test_the_command_gets_none_of_the_servers_secrets(monkeypatch):
    secrets = [name for name, field in Settings.model_fields.items() if not field.repr]
    for name in secrets:
        monkeypatch.setenv(f"CLAIMBOARD_{name.upper()}", "hush")
    turn = {"token": "t", "kind": "request", "threadId": "thr", "claim": None, "request": {"from": "agt"}}
    assert secrets
    assert "hush" not in prompts.environment(turn | {"messages": [{}]}, "http://here", "own").values()


def test_an_endless_output_is_stopped(monkeypatch):
    monkeypatch.setattr(process, "MOST_OUTPUT_BYTES", 1000)
    endless = process.Process(echo=False)
    endless.allow(math.inf)
    assert endless.run(["yes"], "", {"PATH": "/usr/bin:/bin"}, 600) == 128 + signal.SIGTERM
    assert endless.stopped_for == "too_much_output"


@pytest.mark.parametrize(("stop", "code"), [(None, 0), ("lease_lost", 7)])
def test_a_command_waits_while_its_lease_cannot_be_proved(shell, live, stop, code):
    live.person.add()
    with Receiver() as proxy:

        def answer(operation, fields):
            proxy.serve(f"/api/v1/{operation}", body=json.dumps(fields).encode())

        answer("whoami", live.agent.whoami())
        answer("start_turn", live.agent.start_turn())
        answer("renew_turn", {"stop": None, "safeSeconds": 1})
        answer("get_task", {"receipts": []})
        proxy.serve("/api/v1/end_turn", 502)
        wrapper = shell.start(
            live.agent, *run(f"echo $$ > pid; {gate()}; echo Done"), CLAIMBOARD_URL=proxy.url
        )
        [pid] = shell.lines("pid")
        proxy.serve("/api/v1/renew_turn", 502)
        eventually(lambda: is_suspended(pid))
        shell.open_gate()
        answer("renew_turn", {"stop": stop, "safeSeconds": 60})
        sent = eventually(lambda: proxy.at("/api/v1/end_turn"))[0].json()
        answer("end_turn", {"outcome": stop or "completed"})
        assert wrapper.wait(60) == code
    assert (sent["ending"], "Done" in sent["output"]) == (("stopped", False) if stop else ("finished", True))


@pytest.mark.parametrize(
    ("script", "status"), [("echo I could not do this", "review"), ("claimboard complete Done", "done")]
)
def test_a_presets_task_is_done_only_if_its_model_says_so(shell, live, script, status):
    key, model = live.person.add(), shell.home / "claude"
    model.write_text(f"#!/bin/sh\n{script}\n")
    model.chmod(0o755)
    shell.run(live.agent, "run", "--preset", "claude", PATH=f"{shell.home}:{shell.env(None)['PATH']}")
    assert live.person.status(key) == status
