"""What subtasks inherit, the cycles that this can make, and changes that reach many tasks."""

import asyncio
import random
from itertools import pairwise

import pytest

from claimboard.board.core import indexing
from claimboard.board.planning import cycles, editing, links
from tests.support.workspace import refused


def ready(workspace):
    rows = workspace.rows(
        "SELECT number FROM tasks WHERE id IN (SELECT task_id FROM ready_tasks WHERE workspace_id = :workspace)"
    )
    return {f"T-{row.number}" for row in rows}


def reasons(blockers):
    return [(blocker["key"], blocker["reason"]) for blocker in blockers]


def add_all(person, tasks):
    return [
        task["key"] for task in person.create_tasks(tasks=[{"title": "A task"} | t for t in tasks])["tasks"]
    ]


def nest(person, levels, top=None):
    return add_all(person, [{"ref": f"r{at}", "parent": f"r{at - 1}" if at else top} for at in range(levels)])


@pytest.mark.parametrize("status", ["backlog", "dropped"])
def test_an_ancestor_that_is_put_away_holds_its_subtasks_back(workspace, person, agent, status):
    epic, _, part = nest(person, 3)
    person.update_task(id=epic, status=status)
    later = agent.add(parent=epic)
    with refused("nothing_ready"):
        agent.start_task()
    with refused("blocked") as refusal:
        agent.start_task(id=part)
    assert refusal["message"] == f"{part} waits for {epic} ({status}, an ancestor)."
    assert (
        reasons(refusal["blockers"])
        == reasons(agent.get_task(id=part)["blockedBy"])
        == [(epic, "an ancestor")]
    )
    person.update_task(id=epic, status="todo")
    assert ready(workspace) == {part, later}


def test_subtasks_wait_for_their_ancestors_dependencies(workspace, person, agent):
    first = person.add()
    epic, feature, part = nest(person, 3)
    person.update_task(id=epic, dependsOn=[first])
    assert ready(workspace) == {first}
    assert reasons(agent.get_task(id=feature)["blockedBy"]) == [
        (part, "a subtask"),
        (first, f"a dependency of {epic}"),
    ]
    with refused("blocked") as refusal:
        agent.start_task(id=part)
    assert refusal["message"] == f"{part} waits for {first} (todo, a dependency of {epic})."
    agent.complete_task(**agent.claim(), outcome="Done")
    assert ready(workspace) == {part}
    person.update_task(id=first, status="todo")
    assert ready(workspace) == {first}


def test_a_new_subtask_has_its_parents_priority_unless_given_one(person):
    urgent = person.add(priority="urgent", project="web")
    tasks = [
        {"parent": "b"},
        {"ref": "b", "parent": urgent, "priority": None},
        {"parent": "b", "priority": "normal"},
    ]
    made = [person.get_task(id=key)["task"] for key in add_all(person, tasks)]
    assert [task["priority"] for task in made] == ["urgent", "urgent", "normal"]
    assert {task["project"] for task in made} == {"web"}


def test_an_epic_passes_down_only_its_dependencies_on_tasks_outside_it(workspace, person):
    tasks = [
        {"ref": "e", "dependsOn": ["a"]},
        {"ref": "f", "parent": "e"},
        {"ref": "a", "parent": "f"},
        {"parent": "e"},
    ]
    epic, feature, first, second = add_all(person, tasks)
    assert ready(workspace) == {first, second}
    person.update_task(id=feature, parent=None)
    assert ready(workspace) == {first}
    person.update_task(id=first, parent=epic)
    assert ready(workspace) == {feature, first, second}


def test_a_cycle_through_what_is_inherited_is_refused(person):
    tasks = [
        {"ref": "e", "dependsOn": ["qa"]},
        {"ref": "qa", "dependsOn": ["p"]},
        {"ref": "p", "parent": "e"},
    ]
    with refused("dependency_cycle"):
        add_all(person, tasks)
    epic, _, part = add_all(person, [*tasks[:2], {"ref": "p"}])
    with refused("dependency_cycle"):
        person.update_task(id=part, parent=epic)


def can_all_be_done(parent, depends_on):
    """Plays the work out by the manual's words."""

    def above(key):
        return [parent[key], *above(parent[key])] if parent[key] else []

    awaited = {
        key: {*depends_on[key], *(other for other in parent if parent[other] == key)} for key in parent
    }
    for key in parent:
        awaited[key] |= {
            other for each in above(key) for other in depends_on[each] if each not in above(other)
        }
    first, done = {key for key in parent if not awaited[key]}, set()
    while free := {key for key in parent if awaited[key] <= done} - done:
        done |= free
    return len(done) == len(parent) and first


def test_a_link_is_refused_exactly_when_it_leaves_work_that_cannot_be_done(workspace, person, monkeypatch):
    monkeypatch.setattr(cycles, "GLANCE", 4)  # So that both sides of a link are walked.
    chance, keys = random.Random(5), add_all(person, [{}] * 8)
    parent, depends_on = dict.fromkeys(keys), dict.fromkeys(keys, ())
    for _ in range(250):
        key = chance.choice(keys)
        change = {
            "parent": chance.choice([None, *keys]),
            "dependsOn": chance.sample(keys, chance.choice([0, 1, 1, 2])),
        }
        change.pop(chance.choice(["parent", "dependsOn", ""]), None)
        wanted = (
            parent | {key: change.get("parent", parent[key])},
            depends_on | {key: change.get("dependsOn", depends_on[key])},
        )
        try:
            first = can_all_be_done(*wanted)
        except RecursionError:  # The parents run in a circle.
            first = None
        if first:
            person.update_task(id=key, **change)
            parent, depends_on = wanted
            assert ready(workspace) == first
        else:
            with refused("dependency_cycle"):
                person.update_task(id=key, **change)


def test_tasks_nest_twenty_deep(person):
    deep, other = nest(person, 20), nest(person, 2)
    with refused("invalid_argument"):
        person.add(parent=deep[-1])
    with refused("invalid_argument"):
        person.update_task(id=other[0], parent=deep[-2])
    assert person.update_task(id=other[0], parent=deep[-3])["task"]["parent"]


def test_a_deeper_tree_of_an_earlier_release_still_works(workspace, person, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(links, "MOST_LEVELS", 100)
        deep = nest(person, 60)
    person.update_task(id=deep[0], status="backlog")
    assert ready(workspace) == set()
    person.update_task(id=deep[1], parent=None)
    assert ready(workspace) == {deep[-1]}


def test_what_is_too_much_for_one_write_is_refused(person, monkeypatch):
    monkeypatch.setattr(cycles, "GLANCE", 2)
    monkeypatch.setattr(cycles, "MOST_FOLLOWED", 5)
    monkeypatch.setattr(links, "MOST_MOVED", 2)
    chain = add_all(person, [{}] * 30)
    for awaited, waiter in pairwise(chain):
        person.update_task(id=waiter, dependsOn=[awaited])
    with refused("too_large"):
        person.update_task(id=chain[16], dependsOn=chain[14:16])
    person.update_task(id=chain[16], dependsOn=[chain[15], chain[1]])
    with refused("invalid_argument"):
        add_all(person, [{"dependsOn": chain}] * 34)
    with refused("invalid_argument"):
        add_all(person, [{"description": "é" * 100_000}] * 6)
    with refused("too_large"):
        person.update_task(id=nest(person, 4)[0], parent=chain[0])


@pytest.fixture
def wide(person, monkeypatch):
    """An epic, and what waits with it. No transaction has time for more than one job."""
    epic, feature = nest(person, 2)
    parts = add_all(person, [{"parent": parent} for parent in (epic, feature) * 5])
    monkeypatch.setattr(indexing, "SECONDS", -1)
    monkeypatch.setattr(indexing, "TASKS_PER_JOB", 2)
    return epic, set(parts)


def test_a_change_to_many_tasks_is_whole_when_it_is_answered(board, workspace, person, wide):
    epic, parts = wide
    first = person.add("Findable")
    assert len(person.search(query="findable")["tasks"]) == 1
    person.update_task(id=epic, dependsOn=[first])
    assert ready(workspace) == {first}
    asyncio.run(board.call(person.caller, "update_task", {"id": first, "status": "done"}))
    assert ready(workspace) == parts


def test_other_writers_get_their_turn_during_a_change_to_many_tasks(board, workspace, person, wide):
    async def both():
        parking = asyncio.create_task(
            board.call(person.caller, "update_task", {"id": wide[0], "status": "backlog"})
        )
        while not parking.done():
            if await board.write(workspace.id, lambda tx: tx.all("SELECT * FROM index_jobs")):
                await parking
                return True
        return False

    assert asyncio.run(both())


def test_a_change_that_was_cut_off_hands_out_nothing_and_is_finished(board, workspace, person, agent, wide):
    epic, parts = wide
    with board.transaction(person.caller) as tx:
        editing.update_task(tx, editing.UpdateTask(id=epic, status="backlog"))
        tx.sequel = None
    assert ready(workspace) == parts
    with refused("unavailable"):
        agent.start_task()
    with refused("blocked"):
        agent.start_task(id=min(parts))
    stranded = indexing.Stranded(board)
    asyncio.run(stranded.finish())
    assert ready(workspace) == parts  # For all that it knows, the call is still at work.
    asyncio.run(stranded.finish())
    assert ready(workspace) == set()
