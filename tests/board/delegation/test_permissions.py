import pytest

from tests.support.workspace import refused

ACTION = "Bash: rm -rf build\n" + "and more " * 100


@pytest.fixture
def turn(person, runner):
    person.add()
    return runner.next(tasks=True)


def ask(rival, turn, action=ACTION, **more):
    return rival.request_permission(turnId=turn.id, action=action, **more)


def answer(person, words):
    [item] = person.get_inbox()["items"]
    person.answer_question(questionId=item["questionId"], answer=words)


def lease_of(turn):
    return {name: turn["claim"][name] for name in ("runId", "leaseToken")}


def test_only_a_persons_own_allow_grants_the_exact_action_and_only_once(person, rival, turn):
    assert [ask(rival, turn)["state"] for _ in range(2)] == ["waiting", "waiting"]
    [item] = person.get_inbox()["items"]
    assert (item["question"]["question"].endswith(ACTION), len(item["text"])) == (True, 500)
    assert (item["question"]["options"], rival.renew_turn(turnId=turn.id)["held"]) == (
        ["Allow", "Refuse"],
        True,
    )
    with refused("invalid_argument"):
        turn.command.report_progress(**lease_of(turn), relayedAnswer="Allow")
    with refused("forbidden"):
        turn.command.answer_question(questionId=item["questionId"], answer="Allow")
    assert ask(rival, turn)["state"] == "waiting"

    answer(person, "Allow")
    with refused("already_claimed"):  # Another window of the agent cannot take the run from the command.
        rival.start_task(id="T-1")
    granted = [ask(rival, turn, idempotencyKey="lost on its way")["state"] for _ in range(2)]
    assert (granted, ask(rival, turn)["state"]) == (["granted", "granted"], "waiting")
    answer(person, "Refuse")
    assert ask(rival, turn) == {"state": "refused", "answeredByName": "owner", "reason": None}
    assert turn.end("Done") == "completed"


@pytest.mark.parametrize(("passes_on_words", "outcome"), [(True, "completed"), (False, "asked")])
def test_other_words_refuse_and_reach_the_model(person, rival, runner, turn, passes_on_words, outcome):
    ask(rival, turn)
    answer(person, "Allow it only in /tmp")
    said = ask(rival, turn, passesOnWords=passes_on_words)
    assert (said["state"], said["reason"], turn.end()) == ("refused", "Allow it only in /tmp", outcome)
    if not passes_on_words:
        assert runner.next(tasks=True)["claim"]["answers"][0]["answer"] == "Allow it only in /tmp"


def test_the_answer_to_a_question_of_the_models_own_grants_nothing(person, rival, turn):
    turn.command.request_input(**lease_of(turn), question="May I do this?\n\nls", options=["Allow"])
    assert ask(rival, turn, "ls")["state"] == "waiting"
    answer(person, "Allow")
    assert ask(rival, turn, "ls")["state"] == "waiting"
    answer(person, "allow")
    assert ask(rival, turn, "ls")["state"] == "granted"


@pytest.mark.parametrize(
    ("later", "action", "state"), [(0, "ls", "granted"), (0, "ls /", "waiting"), (3, "ls", "waiting")]
)
def test_an_answer_after_the_hold_serves_a_later_turn(
    person, rival, runner, turn, clock, later, action, state
):
    ask(rival, turn, "ls")
    clock.advance(3601)
    with refused("lease_lost"):
        ask(rival, turn, "ls")
    turn.end(ending="stopped")
    answer(person, "Allow")
    clock.advance(later * 86_400)
    assert ask(rival, runner.next(tasks=True), action)["state"] == state
