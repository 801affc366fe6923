"""What a person chose, no agent undoes, hides or works round in silence."""

import json

import pytest

from claimboard.board.core import notes
from tests.support.workspace import refused

CHECK = {"kind": "text", "contains": "tests pass"}
# What the task starts with, what a person then sets, and how an agent would undo that. T-1 and T-2 are other tasks.
UNDOINGS = [
    ({}, {"status": "backlog"}, {"status": "todo"}),
    ({}, {"status": "backlog"}, {"status": "dropped"}),
    ({"status": "backlog"}, {"status": "backlog"}, {"status": "todo"}),
    ({"status": "backlog"}, {"status": "todo"}, {"status": "backlog"}),
    ({}, {"priority": "urgent"}, {"status": "dropped"}),
    ({}, {"title": "Harder"}, {"title": "Easier"}),
    ({}, {"description": "Do it well"}, {"description": "Do it"}),
    ({}, {"priority": "urgent"}, {"priority": "low"}),
    ({"priority": "urgent"}, {"priority": "normal"}, {"priority": "urgent"}),
    ({}, {"position": 0.5}, {"position": 99}),
    ({}, {"project": "web"}, {"project": ""}),
    ({}, {"dueAt": "2031-01-01"}, {"dueAt": "2032-01-01"}),
    ({"dueAt": "2031-01-01"}, {"dueAt": ""}, {"dueAt": "2031-01-01"}),
    ({}, {"reservedFor": "rival"}, {"reservedFor": ""}),
    ({"reservedFor": "agent"}, {"reservedFor": ""}, {"reservedFor": "agent"}),
    ({}, {"reviewMinutes": 2}, {"reviewMinutes": 45}),
    ({"needsReview": True}, {"needsReview": False}, {"needsReview": True}),
    ({"checks": [CHECK]}, {"checks": []}, {"checks": [CHECK]}),
    ({}, {"labels": ["risky"]}, {"labels": ["safe"]}),
    ({"labels": ["ready"]}, {"labels": []}, {"labels": ["ready"]}),
    ({}, {"dependsOn": ["T-1"]}, {"dependsOn": ["T-2"]}),
    ({"dependsOn": ["T-1"]}, {"dependsOn": []}, {"dependsOn": ["T-1"]}),
    ({}, {"parent": "T-1"}, {"parent": "T-2"}),
    ({"parent": "T-1"}, {"parent": ""}, {"parent": "T-1"}),
]


def notices(person):
    return [item["text"] for item in person.get_inbox()["items"] if item["kind"] == "notice"]


def forget_who_chose(workspace):
    """Leaves the tasks as 0.2.0 stored them, with only the log to say who set what."""
    workspace.apply(lambda tx: tx.run("UPDATE tasks SET people_chose = NULL WHERE workspace_id = :workspace"))


@pytest.mark.parametrize("case", UNDOINGS, ids=json.dumps)
def test_what_a_person_set_on_an_agents_task_stands(person, agent, case):
    start, chosen, undoing = case
    agent.add(), agent.add()
    untouched, key = agent.add(**start), agent.add(**start)
    person.update_task(id=key, **chosen)
    before = person.get_task(id=key)
    with refused("forbidden"):
        agent.update_task(id=key, comment="Sneaky", **undoing)
    assert person.get_task(id=key) == before
    agent.update_task(id=key, **chosen)
    agent.update_task(id=untouched, **undoing)
    person.update_task(id=key, **undoing)


@pytest.mark.parametrize(
    ("chosen", "undoing"),
    [
        ({"priority": "urgent"}, {"priority": "low"}),
        ({"project": "web"}, {"project": "api"}),
        ({"dueAt": "2031-01-01"}, {"dueAt": ""}),
        ({"labels": ["risky"]}, {"labels": []}),
        ({"reviewMinutes": 10}, {"reviewMinutes": 45}),
    ],
    ids=json.dumps,
)
def test_what_a_person_set_in_making_a_task_stands_but_its_defaults_do_not(person, agent, chosen, undoing):
    with refused("forbidden"):
        agent.update_task(id=person.add(**chosen), **undoing)
    key = person.add()
    agent.update_task(id=key, **chosen)
    agent.update_task(id=key, **undoing)


def test_an_agent_changes_its_own_entries_beside_a_persons(person, agent):
    theirs, mine, key = agent.add(), agent.add(), agent.add()
    person.update_task(id=key, labels=["risky"], dependsOn=[theirs])
    agent.update_task(id=key, labels=["wip", "risky"], dependsOn=[mine, theirs], title="Clearer")
    task = agent.update_task(id=key, labels=["risky"], dependsOn=[theirs])["task"]
    assert (task["labels"], [each["key"] for each in task["dependsOn"]]) == (["risky"], [theirs])


def test_a_subtask_cannot_leave_a_parent_that_a_person_held_back(person, agent):
    parent = agent.add()
    part = agent.add(parent=parent)
    person.update_task(id=parent, status="backlog")
    with refused("forbidden"):
        agent.update_task(id=part, parent="")


@pytest.mark.parametrize("hold", [{"status": "backlog"}, {"status": "dropped"}, {"dependsOn": ["T-1"]}])
def test_nor_an_ancestor_higher_up_though_it_can_move_about_below_it(person, agent, hold):
    outside, epic = agent.add(), agent.add()
    first, second = agent.add(parent=epic), agent.add(parent=epic)
    part = agent.add(parent=first)
    person.update_task(id=epic, **hold)
    for parent in ("", outside):
        with refused("forbidden"):
            agent.update_task(id=part, parent=parent)
    for parent in (second, epic):
        agent.update_task(id=part, parent=parent)
        with refused("blocked"):
            agent.start_task(id=part)


def test_a_persons_dependency_is_not_got_round_by_making_it_a_subtask(person, agent):
    group, own = agent.add(), agent.add()
    sign_off = agent.add(parent=group)
    epic = person.add(dependsOn=[sign_off])
    part = agent.add(parent=epic)
    agent.update_task(id=epic, dependsOn=[sign_off, own])
    agent.update_task(id=own, parent=epic)
    for moved in (sign_off, group):
        with refused("forbidden"):
            agent.update_task(id=moved, parent=epic)
    with refused("blocked"):
        agent.start_task(id=part)
    person.update_task(id=sign_off, parent=epic)
    assert agent.start_task(id=part)["task"]["key"] == part


def test_normal_is_a_choice_below_an_urgent_parent(person, agent):
    part = person.add(parent=person.add(priority="urgent"), priority="normal")
    with refused("forbidden"):
        agent.update_task(id=part, priority="urgent")


@pytest.mark.parametrize("status", ["backlog", "dropped"])
def test_an_agent_cannot_take_back_a_persons_approval(person, agent, status):
    key = agent.add()
    done = agent.complete_task(**agent.claim(key), outcome="Built", nextStep="Ship")
    person.review_task(id=key, receiptId=done["receiptId"], decision="accept")
    with refused("forbidden"):
        agent.update_task(id=key, status=status)


def test_the_log_says_what_people_chose_before_that_was_stored(workspace, person, agent):
    blocker, key = agent.add(), agent.add()
    agent.update_task(id=key, title="Second", priority="low")
    person.update_task(id=key, status="backlog", reservedFor="rival", dependsOn=[blocker], priority="high")
    theirs = person.add()
    agent.update_task(id=theirs, priority="high")
    forget_who_chose(workspace)
    for undoing in ({"status": "todo"}, {"reservedFor": ""}, {"dependsOn": []}, {"priority": "low"}):
        with refused("forbidden"):
            agent.update_task(id=key, **undoing)
    agent.update_task(id=key, title="Third")
    agent.update_task(id=theirs, priority="low")


def test_parking_a_persons_task_causes_one_notice(person, agent):
    key = person.add()
    agent.update_task(id=key, status="backlog")
    agent.update_task(id=key, dependsOn=[agent.add(status="backlog")])
    assert notices(person) == [f"agent parked {key}: {key} is in the backlog."]


@pytest.mark.parametrize("status", ["backlog", "dropped"])
@pytest.mark.parametrize("link", ["a dependency", "a chain", "a parent", "a subtask's dependency"])
@pytest.mark.parametrize("linked_first", [False, True])
def test_so_does_parking_it_behind_another(person, agent, status, link, linked_first):
    key, cause = person.add(), agent.add()
    if not linked_first:
        agent.update_task(id=cause, status=status)
    if link == "a parent":
        agent.update_task(id=key, parent=cause)
    elif link == "a subtask's dependency":
        agent.add(parent=key, dependsOn=[cause])
    else:
        agent.update_task(id=key, dependsOn=[agent.add(dependsOn=[cause]) if link == "a chain" else cause])
    if linked_first:
        assert notices(person) == []
        agent.update_task(id=cause, status=status)
    [notice] = [text for text in notices(person) if key in text]
    assert cause in notice


def test_parking_that_holds_up_no_person_causes_no_notice(person, agent):
    theirs = person.add()
    person.update_task(id=person.add(), status="backlog")
    agent.update_task(id=agent.add(dependsOn=[theirs]), status="backlog")
    agent.update_task(id=agent.add(parent=theirs), status="dropped")
    assert notices(person) == []


def test_a_parked_subtask_holds_up_its_parent_but_not_its_siblings(person, agent):
    parent = person.add()
    person.add(parent=parent)
    part = agent.add(parent=parent, status="backlog")
    assert notices(person) == [f"agent parked {parent}: {part} is in the backlog."]


@pytest.mark.parametrize("scope", [{}, {"project": "web"}, {"taskId": "T-1"}], ids=json.dumps)
def test_no_number_of_agents_decisions_pushes_a_persons_out_of_the_briefing(person, agent, scope):
    key = person.add(project="web")
    person.record_decision(text="Never touch production", **scope)
    for number in range(notes.MOST_SHOWN + 1):
        agent.record_decision(text=f"Choice {number}", **scope)
        agent.record_decision(text=f"Close choice {number}", taskId=key)
    shown = [decision["text"] for decision in agent.start_task()["decisions"]]
    assert (shown[:2], len(shown)) == (["Never touch production", "Close choice 10"], notes.MOST_SHOWN)


def test_many_decisions_of_people_are_all_shown_and_leave_room_for_agents(person, agent):
    person.add()
    for number in range(12):
        person.record_decision(text=f"Rule {number}")
        agent.record_decision(text=f"Choice {number}")
    assert [decision["byName"] for decision in agent.start_task()["decisions"]] == ["owner"] * 12 + [
        "agent"
    ] * 5


def test_replaced_words_stay_in_the_history(agent):
    key = agent.add("First", description="The old plan")
    agent.update_task(id=key, title="Second", description="The new plan", priority="high")
    edited = agent.get_task(id=key)["history"][-1]["data"]
    assert edited["replaced"] == {"title": "First", "description": "The old plan"}
