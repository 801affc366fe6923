import asyncio

import pytest

from tests.support.delegation import Runner, Turn, notices, outcomes, trigger
from tests.support.workspace import lease_of, refused


def take_over(successor, clock, **options):
    """What another runner gets once the first has been silent, and then doubted."""
    for _ in range(2):
        assert successor.next(**options) is None
        clock.advance(6)
    return successor.next(**options)


@pytest.fixture
def successor(workspace, rival):
    return Runner(workspace, rival, "successor")


@pytest.mark.parametrize(
    ("ending", "output", "outcome", "text"),
    [
        ("finished", "a\0b", "answered", "a\N{REPLACEMENT CHARACTER}b"),
        ("finished", "", "empty", ""),
        ("finished", "\ufffd\0\x01\n", "empty", "\ufffd\ufffd\x01\n"),
        ("crashed", "Exit 3", "crashed", "Exit 3"),
        ("overran", "", "timed_out", ""),
    ],
)
def test_the_end_of_a_turn_closes_its_thread_once(agent, rival, runner, ending, output, outcome, text):
    assert runner.next() is None
    thread = trigger(agent, rival, "Do it")
    turn = runner.next()
    assert (turn["kind"], turn["threadId"], turn["messages"][0]["text"]) == ("request", thread, "Do it")
    assert [turn.end(output, ending), turn.end("Again")] == [outcome, outcome]
    (reply,) = agent.agent_inbox()["messages"]
    assert (reply["outcome"], reply["text"]) == (outcome, text)
    assert runner.next() is None


def test_a_turns_token_is_for_that_turn_alone(board, agent, rival, runner):
    own, other = trigger(agent, rival), trigger(agent, rival)
    turn = runner.next()
    command = turn.command
    mail = command.agent_inbox()
    assert (mail["messages"], [message["threadId"] for message in mail["pending"]]) == ([], [own])
    assert (command.whoami()["id"], command.get_my_work()["mail"]) == (rival.id, 0)
    for operation, arguments in {
        "next_turn": {"runnerId": "inner"},
        "start_turn": {},
        "renew_turn": {"turnId": turn.id},
        "end_turn": {"turnId": turn.id, "ending": "finished"},
        "agent_reply": {"threadId": other, "result": "Not mine"},
    }.items():
        with refused("forbidden"):
            command.call(operation, **arguments)
    with refused("not_found"):
        agent.end_turn(turnId=turn.id, ending="finished")
    turn.end("Done")
    assert asyncio.run(board.authenticate(turn["token"])) is None
    with refused("unauthorized"):
        command.whoami()


def test_a_turns_token_ends_with_its_runners(person, agent, rival, runner):
    trigger(agent, rival)
    turn = runner.next()
    person.revoke_token(tokenId=rival.caller.credential_id)
    with refused("unauthorized"):
        turn.command.whoami()


def test_a_command_may_reply_by_itself_and_run_on(agent, rival, runner):
    thread = trigger(agent, rival)
    turn = runner.next()
    turn.command.agent_reply(threadId=thread, result="No", failed=True)
    assert (turn.renew(), turn.end("Ignored")) == (None, "closed")
    assert outcomes(agent) == [(thread, "failed")]


def test_renewing_keeps_the_thread_and_the_token_and_brings_a_cancellation(
    board, agent, rival, runner, clock
):
    thread = trigger(agent, rival)
    turn = runner.next()
    for _ in range(4):
        clock.advance(minutes=15)
        assert turn.renew() is None
    assert asyncio.run(board.authenticate(turn["token"])).id == rival.id
    assert agent.agent_thread(threadId=thread)["state"] == "working"
    agent.agent_thread(threadId=thread, cancel=True)
    assert (turn.renew(), turn.end(ending="stopped"), runner.next()) == ("cancelled", "closed", None)


def test_a_result_after_the_timeout_is_saved(agent, rival, runner, clock):
    thread = trigger(agent, rival)
    turn = runner.next()
    clock.advance(minutes=20)
    assert turn.end("Late") == "closed"
    seen = agent.agent_thread(threadId=thread)
    assert (seen["state"], seen["lateResult"]) == ("timed_out", "Late")


def test_one_later_turn_gets_all_deferred_results_beside_the_request(agent, rival, third, runner, clock):
    root = trigger(agent, rival, "The whole")
    turn = runner.next()
    quick = trigger(turn.command, third, "Part one", deferReply=True)
    third.agent_reply(threadId=quick, result="One")
    assert runner.next() is None
    slow = trigger(turn.command, third, "Part two", deferReply=True)
    assert turn.end("I have asked around") == "deferred"
    clock.advance(hours=3)
    assert runner.next() is None

    third.agent_reply(threadId=slow, result="Two")
    turn = runner.next()
    assert (turn["kind"], turn["threadId"], turn["request"]["text"]) == ("reply", root, "The whole")
    pairs = [(reply["request"], reply["text"]) for reply in turn["messages"]]
    assert pairs == [("Part one", "One"), ("Part two", "Two")]
    sent = turn.command.agent_trigger(recipient=third.id, task="Part three", deferReply=True)
    third.agent_reply(threadId=sent["threadId"], result="Three")
    assert (sent["depth"], turn.end(), outcomes(agent)) == (2, "deferred", [])
    assert runner.next().end("One, two, three") == "answered"
    assert outcomes(agent) == [(root, "answered")]
    assert (runner.next(), rival.agent_inbox()["pending"]) == (None, [])


def test_gathered_results_wait_for_a_busy_runner(agent, rival, third, runner, clock):
    trigger(agent, rival)
    turn = runner.next()
    child = trigger(turn.command, third, deferReply=True)
    turn.end()
    trigger(agent, rival)
    busy = runner.next()
    third.agent_reply(threadId=child, result="Ready")
    for _ in range(4):
        clock.advance(minutes=15)
        busy.renew()
    assert (busy.end("Done"), runner.next().end("Gathered")) == ("answered", "answered")


@pytest.mark.parametrize("deferred", [False, True])
def test_a_replys_turn_is_tried_three_times(person, agent, rival, third, runner, clock, deferred):
    root = trigger(agent, rival)
    turn = runner.next()
    child = trigger(turn.command, third, deferReply=deferred)
    turn.end("Asked")
    third.agent_reply(threadId=child, result="Here")
    tries = []
    while turn := runner.next():
        assert notices(person) == []
        tries.append((turn["attempt"], turn.end("Exit 1", "crashed")))
        clock.advance(4)
    assert tries == [(1, "retry"), (2, "retry"), (3, "gave_up")]
    assert [child in notice["text"] for notice in notices(person)] == [True]
    assert outcomes(agent) == [(root, "crashed" if deferred else "answered")]


def test_a_live_runners_turn_is_not_taken_even_after_an_outage(agent, rival, runner, successor, clock):
    trigger(agent, rival)
    turn = runner.next()
    for _ in range(3):
        clock.advance(minutes=5)
        assert (successor.next(), successor.next(), runner.next(), turn.renew()) == (None,) * 4
    assert "A runner has this" in rival.agent_inbox()["pending"][0]["hint"]


def test_a_dead_runners_turn_is_taken_up_and_the_first_result_wins(agent, rival, runner, successor, clock):
    thread = trigger(agent, rival)
    first = runner.next()
    second = take_over(successor, clock)
    assert (second["threadId"], second["attempt"], first.renew()) == (thread, 2, "taken_over")
    with refused("unauthorized"):
        first.command.whoami()
    assert (first.end("First"), second.renew(), second.end("Second")) == ("answered", "closed", "closed")
    assert [reply["text"] for reply in agent.agent_inbox()["messages"]] == ["First"]


def test_a_turn_that_its_runner_never_got_is_handed_out_again_but_not_for_ever(agent, rival, runner):
    thread = trigger(agent, rival)
    for attempt in (1, 2, 3):
        assert runner.next()["attempt"] == attempt
        runner.running.clear()
    assert (runner.next(), outcomes(agent)) == (None, [(thread, "crashed")])


def test_a_stopped_runner_gives_its_message_back(agent, rival, runner, successor):
    trigger(agent, rival)
    assert runner.next().end(ending="stopped") == "given_back"
    assert rival.agent_inbox()["messages"] == []
    assert successor.next()["attempt"] == 1


def test_mail_comes_before_tasks_and_output_becomes_the_receipt(person, agent, rival, runner, clock):
    key = person.add()
    assert runner.next() is None
    trigger(agent, rival)
    assert runner.next(tasks=True)["kind"] == "request"
    assert runner.next(tasks=True, project="other") is None
    turn = runner.next(tasks=True)
    for _ in range(4):
        clock.advance(minutes=15)
        assert turn.renew() is None
    assert turn.end("Written") == "completed"
    record = person.get_task(id=key)
    assert (record["task"]["status"], record["receipts"][0]["outcome"]) == ("done", "Written")


def test_a_crash_releases_the_task_and_a_command_may_complete_by_itself(person, rival, runner):
    key = person.add()
    assert runner.next(tasks=True).end("Exit 2", "crashed") == "released"
    turn = Turn(runner, rival.start_turn(id=key))
    assert turn["claim"]["earlierRuns"][0]["reason"] == "Exit 2"
    turn.command.complete_task(**lease_of(turn["claim"]), outcome="By myself")
    assert (turn.renew(), turn.end("Chatter")) == (None, "closed")
    assert [receipt["outcome"] for receipt in person.get_task(id=key)["receipts"]] == ["By myself"]
    with refused("nothing_ready"):
        rival.start_turn()


@pytest.mark.parametrize("hours", [0, 2])
def test_a_runner_returns_for_an_answer_and_an_approval(person, runner, clock, hours):
    key = person.add(needsReview=True, priority="low")
    turn = runner.next(tasks=True)
    asked = turn.command.request_input(**lease_of(turn["claim"]), question="Which?")
    assert (turn.renew(), turn.end("I asked"), runner.next(tasks=True)) == (None, "asked", None)
    clock.advance(hours=hours)
    person.add("More urgent", priority="urgent")
    person.answer_question(questionId=asked["questionId"], answer="Blue")

    turn = runner.next(tasks=True)
    assert [answer["answer"] for answer in turn["claim"]["answers"]] == ["Blue"]
    done = turn.command.complete_task(**lease_of(turn["claim"]), outcome="Drafted", nextStep="Publish")
    turn.end()
    person.review_task(id=key, receiptId=done["receiptId"], decision="accept")
    assert runner.next(tasks=True)["claim"]["approval"]["step"] == "Publish"


def test_a_runner_leaves_a_chats_run_alone(person, rival, runner):
    key = person.add()
    turn = runner.next(tasks=True)
    asked = turn.command.request_input(**lease_of(turn["claim"]), question="Which?")
    person.answer_question(questionId=asked["questionId"], answer="Blue")
    lease = rival.claim(key)
    assert (turn.renew(), turn.end("Mine"), runner.next(tasks=True)) == ("lease_lost", "lease_lost", None)
    assert rival.complete_task(**lease, outcome="The chat's")["status"] == "done"


def test_a_dropped_task_stops_its_turn_and_a_finished_output_is_kept(person, runner):
    key = person.add()
    turn = runner.next(tasks=True)
    person.update_task(id=key, status="dropped")
    assert (turn.renew(), turn.end("Finished anyway")) == ("lease_lost", "lease_lost")
    assert [receipt["late"] for receipt in person.get_task(id=key)["receipts"]] == [True]


def test_a_dead_runners_task_is_taken_up_in_the_same_run(person, runner, successor, clock):
    person.add()
    first = runner.next(tasks=True)
    second = take_over(successor, clock, tasks=True)
    assert (second["claim"]["runId"], second["attempt"]) == (first["claim"]["runId"], 2)
    with refused("lease_lost"):
        runner.agent.report_progress(**lease_of(first["claim"]))
    assert second.end("Done") == "completed"


@pytest.mark.parametrize("work", ["mail", "task", "single run", "held single run"])
def test_no_turn_is_handed_on_while_its_command_may_work(
    person, agent, rival, runner, successor, clock, work
):
    trigger(agent, rival) if work == "mail" else person.add()
    turn = Turn(runner, rival.start_turn()) if "single" in work else runner.next(tasks=True)
    if "held" in work:
        turn.command.request_input(**lease_of(turn["claim"]), question="Which?")
        for _ in range(5):
            clock.advance(minutes=11)
            turn.renew()
    safe = rival.renew_turn(turnId=turn.id)["safeSeconds"]
    assert int(safe) == {"single run": 1197, "held single run": 297}.get(work, 9)
    for _ in range(10):
        clock.advance(int(safe * 0.8) / 8)  # Other tests share the clock, and need it at an exact fraction.
        assert successor.next(tasks=True) is None
    assert turn.renew() is None


def test_a_single_run_returns_for_an_answer_that_came_before_its_command_ended(person, rival, runner, clock):
    key = person.add()
    turn = Turn(runner, rival.start_turn())
    asked = turn.command.request_input(**lease_of(turn["claim"]), question="Which?")
    person.answer_question(questionId=asked["questionId"], answer="Blue")
    clock.advance(minutes=2)
    assert (turn.renew(), turn.end("I asked")) == (None, "asked")
    again = rival.start_turn(id=key)
    assert (again["claim"]["runId"], len(again["claim"]["answers"])) == (turn["claim"]["runId"], 1)
    commit = {"kind": "commit", "uri": "0123abc"}
    rival.end_turn(turnId=again["turnId"], ending="finished", output="Blue it is", artifacts=[commit])
    assert person.get_task(id=key)["receipts"][0]["artifacts"] == [commit]


def test_a_single_run_that_was_killed_is_left_to_its_lease(person, rival, runner, successor, clock):
    key = person.add()
    killed = Turn(runner, rival.start_turn())
    assert take_over(successor, clock, tasks=True) is None
    clock.advance(minutes=20)
    assert rival.start_turn(id=key)["claim"]["attempt"] == 2
    with refused("unauthorized"):
        killed.command.whoami()


def test_a_turn_that_lost_its_token_is_told_where_it_is(person, runner):
    key = person.add()
    turn = runner.next(tasks=True)
    with refused("already_claimed") as refusal:
        turn.command.start_task(id=key, resume=True)
    assert "CLAIMBOARD_LEASE_TOKEN" in refusal["hint"]
