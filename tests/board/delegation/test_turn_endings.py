"""A command that exits with 0 has not always finished its task."""

import pytest

from claimboard.board.loop import receipts
from claimboard.cli.runner import prompts
from tests.support.workspace import lease_of

CHECKS = [{"kind": "text", "contains": "split"}]


def reasons(person):
    return [item["text"] for item in person.get_inbox()["items"]]


def test_what_a_command_prints_after_its_question_reaches_people_and_its_next_turn(person, runner):
    key = person.add()
    turn = runner.next(tasks=True)
    asked = turn.command.request_input(**lease_of(turn["claim"]), question="Which?")
    assert turn.end("I found three ways") == "asked"
    assert [comment["text"] for comment in person.get_task(id=key)["comments"]] == ["I found three ways"]
    person.answer_question(questionId=asked["questionId"], answer="The first")
    assert "I found three ways" in prompts.as_text(runner.next(tasks=True))


@pytest.mark.parametrize("way", ["its output", "complete_task", "checks"])
def test_a_parent_is_done_only_after_its_subtasks(workspace, person, runner, way):
    parent = person.add(checks=CHECKS if way == "checks" else [])
    waiting = person.add(dependsOn=[parent], priority="urgent")
    turn = runner.next(tasks=True)
    if way == "checks":  # A subtask may also come while they run.
        turn.end("Split")
    child = (person if way == "checks" else turn.command).add(parent=parent)
    if way == "complete_task":
        done = turn.command.complete_task(**lease_of(turn["claim"]), outcome="Split")
        assert (done["status"], "subtasks" in done["hint"]) == ("todo", True)
    turn.end("Split")
    workspace.apply(receipts.finish_checks, turn["claim"]["runId"], {})
    assert (person.status(parent), reasons(person)) == ("todo", [])

    for key in (child, parent, waiting):
        turn = runner.next(tasks=True)
        turn.end("Split, and put together")
        workspace.apply(receipts.finish_checks, turn["claim"]["runId"], {})
        assert (turn["claim"]["task"]["key"], person.status(key)) == (key, "done")


@pytest.mark.parametrize(("fields", "receipt"), [({"needsReview": True}, {}), ({}, {"nextStep": "Ship"})])
def test_a_reviewer_is_told_of_open_subtasks(person, agent, fields, receipt):
    parent = person.add(**fields)
    lease = agent.claim()
    agent.add(parent=parent)
    assert agent.complete_task(**lease, outcome="Split", **receipt)["status"] == "review"
    assert ["open subtasks" in text for text in reasons(person)] == [True]


def test_a_command_that_always_adds_a_subtask_comes_to_a_person(person, runner):
    parent = person.add()
    for _ in range(9):
        turn = runner.next(tasks=True)
        if turn["claim"]["task"]["key"] == parent:
            turn.command.add(parent=parent)
        turn.end("Done")
    assert (person.status(parent), reasons(person)) == ("review", ["It has open subtasks."])


@pytest.mark.parametrize("checks", [[], CHECKS])
def test_an_unconfirmed_end_goes_to_review(workspace, person, rival, checks):
    key = person.add(checks=checks)
    turn = rival.start_turn()
    rival.end_turn(turnId=turn["turnId"], ending="finished", output="I could not split it", unconfirmed=True)
    workspace.apply(receipts.finish_checks, turn["claim"]["runId"], {})
    assert (person.status(key), reasons(person)) == ("review", [receipts.UNCONFIRMED])
