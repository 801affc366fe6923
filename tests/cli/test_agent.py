"""`claimboard agent`, as real processes with scripted commands."""

from tests.support.shell import closed, gate, has_ended, interrupt
from tests.support.waiting import eventually

IS_REQUEST = '[ "$CLAIMBOARD_MESSAGE_KIND" = request ]'


def send(live, agent, text="Go"):
    return live.person.send_message(recipient=agent.id, text=text)["threadId"]


def is_listening(live, agent):
    return next(each for each in live.person.agent_list()["agents"] if each["id"] == agent.id)["listening"]


def test_each_end_of_a_command_becomes_its_outcome(shell, live):
    script = """text=$(cat); echo "$text" >> turns; env >> env
        case $text in silent) ;; crash) echo Oops >&2; exit 3;; *) echo "$CLAIMBOARD_THREAD_ID $text";; esac"""
    shell.runner(live.agent, script)
    shell.runner(live.rival, gate("never"), "--timeout", "0.2")
    eventually(lambda: is_listening(live, live.agent))
    assert not (shell.home / "turns").exists()

    texts = ["$(date) `id` é", "silent", "crash"]
    ids = [*(send(live, live.agent, text) for text in texts), send(live, live.rival)]
    threads = [closed(live.person, id) for id in ids]
    assert [thread["state"] for thread in threads] == ["answered", "empty", "crashed", "timed_out"]
    assert threads[0]["result"] == f"{ids[0]} {texts[0]}"
    assert "Oops" in threads[2]["result"]
    assert shell.lines("turns") == texts

    given = shell.lines("env")
    assert not [line for line in given if live.agent.token in line or "silent" in line]
    tokens = {line.partition("=")[2] for line in given if line.startswith("CLAIMBOARD_TOKEN=")}
    assert len(tokens) == 3
    for token in tokens:
        shell(live.agent, "whoami", code=4, CLAIMBOARD_TOKEN=token)


def test_a_fan_out_is_gathered_and_wakes_the_first_sender(shell, live):
    a, b, c, d = (live.member("agent", name) for name in "abcd")
    shell.runner(a, f"if {IS_REQUEST}; then claimboard send b 'Price it'; else cat > got; mv got woken; fi")
    fan_out = "claimboard send c one --defer; claimboard send d two --defer"
    shell.runner(
        b, f"if {IS_REQUEST}; then {fan_out}; else tee -a gathered | grep -o 'cost .*' | sort | xargs; fi"
    )
    for leaf in (c, d):
        shell.runner(leaf, 'echo "cost $(cat)"')
    send(live, a)
    woken = [line.strip() for line in shell.lines("woken")]
    assert woken[1:] == ["Price it", "The result (answered)", "cost one cost two"]
    assert "\n".join(shell.lines("gathered")).count("still waits for your answer") == 1


def test_a_chain_stops_at_depth_three(shell, live):
    for member, other in ((live.agent, live.rival), (live.rival, live.agent)):
        shell.runner(
            member, f"if {IS_REQUEST}; then claimboard send {other.id} Deeper 2>> refusals; fi; true"
        )
    send(live, live.agent)
    assert "depth_exceeded" in shell.lines("refusals")[0]
    assert [thread["depth"] for thread in live.person.list_threads()["threads"]] == [3, 2, 1]


def test_cancel_ends_the_group_and_ctrl_c_gives_the_message_back(shell, live):
    runner = shell.runner(live.agent, "sleep 600 & echo $! >> pids; echo $$ >> pids; wait")
    cancelled, interrupted = send(live, live.agent), send(live, live.agent)
    pids = shell.lines("pids", 2)
    live.person.agent_thread(threadId=cancelled, cancel=True)
    eventually(lambda: all(map(has_ended, pids)))

    pids = shell.lines("pids", 4)
    interrupt(runner)
    assert runner.wait(60) == 0
    assert all(map(has_ended, pids))
    assert not is_listening(live, live.agent)
    shell.runner(live.agent, "echo Next")
    assert closed(live.person, interrupted)["result"] == "Next"


def test_concurrency_is_used_and_not_passed(shell, live):
    shell.runner(live.agent, f"echo >> begun; {gate()}; cat", "--concurrency", "2")
    ids = [send(live, live.agent, str(n)) for n in range(3)]
    shell.lines("begun", 2)
    assert [live.person.get_thread(threadId=id)["state"] for id in ids] == ["working", "working", "queued"]
    shell.open_gate()
    assert [closed(live.person, id)["result"] for id in ids] == ["0", "1", "2"]


def test_with_tasks_it_returns_for_the_answer_and_the_approval(shell, live):
    key = live.person.add("Publish", needsReview=True, labels=["mine"])
    other = live.person.add("Not for this runner", priority="urgent")
    script = """case $(cat) in
        *"approved: Send it"*) echo Sent;;
        *"answered: Blue"*) claimboard complete Drafted --next-step "Send it";;
        *) claimboard ask Colour?;; esac"""
    shell.runner(live.agent, script, "--tasks", "--label", "mine")

    def waiting():
        return eventually(lambda: live.person.get_inbox()["items"])[0]

    live.person.answer_question(questionId=waiting()["questionId"], answer="Blue")
    live.person.review_task(id=key, receiptId=waiting()["receiptId"], decision="accept")
    assert waiting()["receipt"]["outcome"] == "Sent"
    assert live.person.get_task(id=other)["runs"] == []


def test_a_runner_at_a_usage_limit_keeps_its_mail_and_recovers_by_itself(shell, live):
    id, key = send(live, live.agent), live.person.add()
    runner = shell.runner(live.agent, "[ -e go ] || exit 75; echo Done", "--tasks")
    eventually(lambda: "Backing off for 1 s" in runner.log.read_text())
    assert "asked to be tried later" in shell(live.person, "agents").stderr
    shell.open_gate("go")
    assert closed(live.person, id)["state"] == "answered"
    eventually(lambda: live.person.status(key) == "done")


def test_a_reply_that_crashes_its_turn_is_tried_three_times(shell, live):
    id = live.agent.agent_trigger(recipient=live.rival.id, task="Look")["threadId"]
    live.rival.agent_inbox()
    live.rival.agent_reply(threadId=id, result="Seen")
    shell.runner(live.agent, 'echo "$CLAIMBOARD_OUTCOME" >> tries; exit 1')
    [notice] = eventually(lambda: live.person.get_inbox()["items"])
    assert (notice["kind"], shell.lines("tries")) == ("notice", ["answered"] * 3)
    shell(live.person, "dismiss", notice["noticeId"])
    assert live.person.get_inbox()["items"] == []


def test_a_runner_whose_agent_is_removed_ends_its_command_and_exits(shell, live):
    runner = shell.runner(live.agent, f"echo $$ > pid; {gate('never')}")
    send(live, live.agent)
    [pid] = shell.lines("pid")
    live.person.remove_agent(id=live.agent.id)
    assert runner.wait(60) == 4
    assert has_ended(pid)
