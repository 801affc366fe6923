import json
import re
import shlex
import signal

import pytest

from claimboard.board.loop.leases import FAILURES_UNTIL_STUCK
from claimboard.cli.client import Client
from claimboard.cli.refusals import Refused
from tests.support.scene import ask_and_finish
from tests.support.waiting import eventually

HOSTILE = "a\x1b]0;title\x07 \x1b[2J\x9b31m [bold]b[/bold] \N{RIGHT-TO-LEFT OVERRIDE}c"


def claim(shell, member, *arguments):
    """The variables that `eval` would set."""
    export, *pairs = shlex.split(shell(member, "claim", "--env", *arguments).stdout)
    assert export == "export"
    return dict(pair.split("=", 1) for pair in pairs)


@pytest.fixture
def answers(monkeypatch):
    """All that the server has told the commands and members of this test."""
    heard, call = [], Client.call

    def call_and_record(*operation, **arguments):
        heard.append(call(*operation, **arguments))
        return heard[-1]

    monkeypatch.setattr(Client, "call", call_and_record)
    return heard


def test_tasks_are_added_found_edited_and_shown(shell, live):
    first = live.person.add("Draft the notes")
    options = f"-d - -l docs -l web --priority HIGH --due 2040-01-31 --after {first}".split()
    assert shell(live.person, "add", "Ship the café", *options, input="Two\nlines").stdout == "T-2\n"
    assert shell(live.person, "list").stdout.splitlines()[0] == "T-2\ttodo\thigh\t\t\tShip the café"
    assert [task["key"] for task in shell.json(live.person, "search", "CAFE", "ship")["tasks"]] == ["T-2"]
    shell(live.agent, "comment", "t-2", "Soon")
    shown = shell(live.person, "show", "T-2").stdout
    for part in ("Two\nlines", "Labels: docs, web", "T-1 (todo) Draft the notes", "agent: Soon"):
        assert part in shown

    changes = ["--remove-label", "docs", "--add-label", "ops", "--due", "", "--not-after", "t-1"]
    task = shell.json(live.person, "edit", "T-2", *changes)["task"]
    assert (sorted(task["labels"]), task["dueAt"], task["dependsOn"]) == (["ops", "web"], None, [])
    assert task["description"] == "Two\nlines"
    assert "2 todo" in shell(live.person, "board").stderr
    shell(live.person, "edit", "T-2", code=2)
    shell(live.person, "show", "T-9", code=5)
    assert "title" in shell(live.person, "add", "not UTF-8: \udcff", code=2).stderr


def test_options_reach_the_servers_fields(shell, live):
    parent = live.person.add()
    options = f"-p web --parent {parent} --for agent --review --backlog".split()
    shell(live.person, "add", "Child", *options, "--check", '{"kind": "human", "label": "Looks right"}')
    task = live.person.get_task(id="T-2")["task"]
    assert (task["project"], task["reservedFor"], task["status"]) == ("web", live.agent.id, "backlog")
    assert (task["needsReview"], task["checks"][0]["label"]) == (True, "Looks right")
    assert [child["key"] for child in live.person.get_task(id=parent)["subtasks"]] == ["T-2"]
    assert shell.json(live.person, "edit", "T-2", "-s", "todo")["task"]["needsReview"]
    assert not shell.json(live.person, "edit", "T-2", "--no-review")["task"]["needsReview"]

    options = ["--claim", "A", "--unknown", "B", "--learning", "C", "--file", "D", "--artifact", '"E"']
    shell(live.agent, "complete", "Done", *options, **claim(shell, live.agent, "T-2"))
    [receipt] = live.person.get_task(id="T-2")["receipts"]
    assert [receipt[name] for name in ("claims", "unknowns", "learnings")] == [["A"], ["B"], ["C"]]
    assert receipt["artifacts"] == [{"kind": "file", "uri": "D"}, "E"]


def test_a_list_crosses_pages_and_says_when_it_stops_short(shell, live):
    for _ in range(2):
        live.person.create_tasks(tasks=[{"title": "One"}] * 110)
    short = shell(live.person, "list", "--limit", "210")
    assert len(set(short.stdout.splitlines())) == 210
    assert "There are more" in short.stderr
    whole = shell(live.person, "list", "--limit", "999")
    assert (len(whole.stdout.splitlines()), whole.stderr) == (220, "")


def test_the_claim_loop_with_a_question_and_a_review(shell, live):
    key = live.person.add("Deploy", needsReview=True)
    assert "T-1 (todo) Deploy" in shell(live.agent, "work").stdout
    assert "export line" in shell(live.agent, "progress", code=2).stderr
    lease = claim(shell, live.agent)
    assert "held by agent" in shell(live.rival, "claim", key, code=6).stderr

    shell(live.agent, "ask", "Which region?", "-o", "eu", "-o", "us", **lease)
    assert "Which region? [eu | us]" in shell(live.person, "inbox").stdout
    shell(live.agent, "inbox", code=4)
    shell(live.person, "answer", key, "eu")
    assert "owner answered: eu" in shell(live.agent, "progress", "Halfway", **lease).stdout

    shell(live.agent, "complete", key, code=2, **lease)
    shell(live.agent, "complete", "Done", "--commit", "abc", "--not-done", "The docs", **lease)
    shell(live.agent, "progress", code=7, **lease)
    [receipt] = live.person.get_task(id=key)["receipts"]
    assert (receipt["artifacts"], receipt["notDone"]) == ([{"kind": "commit", "uri": "abc"}], ["The docs"])

    shell(live.person, "review", key, "rework", code=2)
    shell(live.person, "review", key, "later")
    shell(live.person, "review", key, "rework", "-m", "Add the docs")
    again = shell(live.rival, "claim").stdout
    assert "Add the docs" in again
    lease = dict(pair.split("=") for pair in again.splitlines()[-1].split()[1:])
    assert shell(live.rival, "release", "No time", **lease).stdout == "T-1 (todo) Deploy\n"


def test_nobody_approves_a_next_step_unseen(shell, live):
    first, second = live.person.add(needsReview=True), live.person.add(needsReview=True)
    for key in (first, second):
        live.agent.complete_task(**live.agent.claim(key), outcome="Built", nextStep="Pay 500")
    refusal = shell(live.person, "review", first, "accept", code=2).stderr
    assert "Pay 500" in refusal
    assert live.person.status(first) == "review"
    receipt = re.search(r"--receipt (\S+)", refusal)[1]
    assert "approved: Pay 500" in shell(live.person, "review", first, "accept", "--receipt", receipt).stdout

    asked = shell.on_terminal(live.person, "review", second, "accept", typed="y\n")
    assert re.search("Proposed next step: Pay 500.*Approve.*approved: Pay 500", asked, re.DOTALL)


def test_a_review_names_its_item_and_shows_an_open_question(shell, live):
    key = ask_and_finish(live)
    question, review = (item["itemId"] for item in shell.json(live.person, "inbox")["items"])
    assert "Which one?" in shell(live.person, "review", key, "accept", "--item", review).stderr
    assert "no longer waits" in shell(live.person, "review", key, "drop", "--item", question, code=1).stderr
    assert live.person.status(key) == "done"


def test_a_proposal_is_listed_and_approved_or_declined(shell, live):
    first, second = live.person.add("First"), live.person.add("Second")
    for key in (first, second):
        done = live.agent.complete_task(**live.agent.claim(key), outcome="Built", nextStep="Pay 500")
    assert re.search(f"proposal\t{first}\t.*Next: Pay 500", shell(live.person, "inbox").stdout)
    assert "Pay 500" in shell(live.person, "review", first, "accept", code=2).stderr
    assert shell(live.person, "review", first, "drop").stdout == f"{first} (done) First\n"
    approved = shell(live.person, "review", second, "accept", "--receipt", done["receiptId"])
    assert "approved: Pay 500" in approved.stdout


def test_a_review_finds_its_receipt_without_reading_the_inbox(shell, live, answers):
    for title in ("Bystander", "Wanted"):
        key = live.person.add(title, needsReview=True)
        live.agent.complete_task(**live.agent.claim(key), outcome="First")
    live.person.review_task(id=key, decision="later")
    shell(live.person, "review", key, "rework", "-m", "-", input="Again")
    assert live.person.get_task(id=key)["reworkNote"] == "Again"

    lease = live.agent.claim(key)
    live.agent.complete_task(**lease, outcome="Second", nextStep="Ship it")
    with pytest.raises(Refused):
        live.agent.complete_task(**lease, outcome="Too late", nextStep="Sink it")
    answers.clear()
    assert "Ship it" in shell(live.person, "review", key, "accept", code=2).stderr
    assert shell(live.person, "review", key, "accept", "--no-approve").stdout == f"{key} (done) Wanted\n"
    assert "Wanted" in str(answers)
    assert "Bystander" not in str(answers)


def test_a_stuck_task_is_reviewed_without_its_old_receipt(shell, live):
    key = live.person.add(needsReview=True)
    live.agent.complete_task(**live.agent.claim(key), outcome="First")
    shell(live.person, "review", key, "rework", "-m", "Again")
    for _ in range(FAILURES_UNTIL_STUCK):
        live.agent.release_task(**live.agent.claim(key))
    assert [item["kind"] for item in live.person.get_inbox()["items"]] == ["stuck"]
    shell(live.person, "review", key, "accept")
    assert live.person.status(key) == "done"


def test_other_peoples_text_stays_text(shell, live):
    key = live.agent.add(HOSTILE, description=f"{HOSTILE}\rover")
    live.agent.request_input(**live.agent.claim(key), question=f"{HOSTILE}\nT-9\tforged")
    for command in (["show", key], ["list"], ["inbox"], ["watch", "--after", "0", "--no-follow"]):
        printed = shell(live.person, *command).stdout
        assert "\\u001b[2J" in printed
        assert not re.search("[\x1b\x07\x9b\r\N{RIGHT-TO-LEFT OVERRIDE}]|^T-9", printed, re.MULTILINE)
    as_json = shell(live.person, "show", key, "--json").stdout
    assert "\x9b" not in as_json
    assert json.loads(as_json)["task"]["title"] == HOSTILE

    table = shell.on_terminal(live.person, "list")
    assert re.search("KEY.*STATUS.*TITLE", table)
    assert "[bold]b[/bold]" in table
    assert not re.search("\x1b]|\x1b\\[2J|\x9b", table)


def test_call_reaches_any_operation(shell, live):
    created = shell(live.person, "call", "create_tasks", 'tasks:=[{"title": "007"}]').stdout
    assert json.loads(created)["tasks"][0]["key"] == "T-1"
    found = shell(live.person, "call", "search", "-", "query=007", input='{"limit": 1}').stdout
    assert json.loads(found)["tasks"][0]["title"] == "007"
    assert "get_task" in json.loads(shell(live.person, "call", "get_tusk", code=5).stderr)["hint"]
    for bad in (["../../healthz"], ["search", "limit:=x"], ["search", "[]"], ["search", "qery=x"]):
        shell(live.person, "call", *bad, code=2)


def test_watch_follows_one_task_until_ctrl_c(shell, live):
    key = live.person.add()
    watch = shell.start(live.person, "watch", "--task", key, "--after", "0", "--json")
    shell.lines(watch.log.name)
    live.person.add("Another")
    live.agent.claim(key)
    eventually(lambda: "run.started" in watch.log.read_text())
    watch.send_signal(signal.SIGINT)
    assert watch.wait() == 130
    assert {json.loads(line)["key"] for line in watch.log.read_text().splitlines()} == {key}


def test_watch_reads_one_tasks_past_without_the_workspaces(shell, live, answers):
    key = live.person.add()
    live.person.add("Bystander")
    for number in range(25):  # More than a page of the task's record.
        live.person.update_task(id=key, comment=str(number))

    def watch(*arguments):
        printed = shell(live.person, "watch", "--no-follow", "--json", *arguments).stdout
        return [json.loads(line) for line in printed.splitlines()]

    whole = watch("--after", "0")
    own = [event for event in whole if event["key"] == key]
    [bystander] = {event["taskId"] for event in whole if event["key"] == "T-2"}
    answers.clear()
    assert len(own) > 25
    assert watch("--task", key, "--after", "0") == own
    assert watch("--task", key, "--after", str(own[2]["eventId"])) == own[3:]
    assert watch("--task", key) == []
    assert key in str(answers)
    assert bystander not in str(answers)


def test_messages_go_round_and_are_read_once(shell, live):
    assert f"{live.rival.id}\trival" in shell(live.person, "agents").stdout
    assert live.rival.id in shell(live.agent, "send", "rivul", "Hello", code=5).stderr
    ids = [shell(live.agent, "send", "Rival", f"Sum {n}").stdout.strip() for n in range(12)]
    requests = [json.loads(line) for line in shell(live.rival, "mail", "--json").stdout.splitlines()]
    assert [request["threadId"] for request in requests] == ids
    shell(live.rival, "reply", ids[0], "-", input="Zero")
    shell(live.rival, "reply", ids[1], "Cannot", "--failed")
    assert re.search("Sum 0.*answered.*Zero.*Sum 1.*failed", shell(live.agent, "mail").stdout, re.DOTALL)
    assert shell(live.agent, "mail").stdout == ""

    assert shell(live.agent, "thread", ids[0], "--wait").stdout == "Zero\n"
    assert "ended as failed" in shell(live.agent, "thread", ids[1], "--wait", code=1).stderr
    assert "is cancelled" in shell(live.person, "thread", ids[2], "--cancel").stdout
    listed = shell(live.person, "threads", "--agent", "rival").stdout
    assert f"{ids[0]}\tanswered\tagent\trival\tSum 0" in listed


def test_a_person_adds_renames_and_removes_an_agent(shell, live):
    token = shell(live.person, "agents", "add", "scout").stdout.strip()
    shell(live.person, "agents", "edit", "scout", "--name", "ranger")
    assert shell.json(live.agent, "whoami", CLAIMBOARD_TOKEN=token)["name"] == "ranger"
    shell(live.person, "agents", "remove", "ranger", input="n\n", code=1)
    shell(live.person, "agents", "remove", "ranger", "--yes")
    shell(live.agent, "whoami", CLAIMBOARD_TOKEN=token, code=4)
