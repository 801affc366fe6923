import json

import pytest

from claimboard.board.basics.shapes import as_time
from tests.support.workspace import Workspace, refused


def keys(cards):
    return [card["key"] for card in cards]


def test_the_ready_order_is_priority_then_due_date_then_age(person, agent):
    old, new = person.add(), person.add()
    later, sooner = person.add(dueAt="2040-02-01"), person.add(dueAt="2040-01-01T00:00:00+02:00")
    low, urgent = person.add(priority="low", dueAt="2031-01-01"), person.add(priority="Urgent")
    mine = person.add(priority="high", reservedFor="Agent")
    assert keys(agent.get_my_work()["ready"]) == [urgent, mine, sooner, later, old]
    taken = [agent.start_task()["task"]["key"] for _ in range(7)]
    assert taken == [urgent, mine, sooner, later, old, new, low]


def test_a_person_reorders_by_position(person, agent):
    first, second = person.add(), person.add()
    person.update_task(id=second, position=0.5)
    assert keys(agent.get_my_work()["ready"]) == [second, first]


def test_the_best_task_within_a_project_or_label(person, agent):
    person.add(priority="urgent")
    web = person.add(project="web")
    web_bug = person.add(project="web", labels=["bug"])
    bug = person.add(labels="bug")
    assert keys(agent.get_my_work(project="web")["ready"]) == [web, web_bug]
    assert agent.start_task(project="web", label="bug")["task"]["key"] == web_bug
    assert agent.start_task(label="bug")["task"]["key"] == bug
    assert agent.start_task(project="web")["task"]["key"] == web
    with refused("nothing_ready"):
        agent.start_task(project="web")


def test_a_task_waits_for_its_dependencies_and_subtasks(person, agent):
    tasks = [
        {"title": "Ship", "dependsOn": ["build"]},
        {"title": "Build", "ref": "build", "project": "web"},
        {"title": "Part", "parent": "build"},
    ]
    ship, build, part = keys(person.create_tasks(tasks=tasks)["tasks"])
    assert agent.get_task(id=part)["task"]["project"] == "web"
    for key in (part, build, ship):
        assert keys(agent.get_my_work()["ready"]) == [key]
        agent.complete_task(**agent.claim(), outcome="Done")


def test_reopening_a_dependency_blocks_again(person, agent):
    first = person.add()
    second = person.add(dependsOn=[first])
    person.update_task(id=first, status="done")
    assert keys(agent.get_my_work()["ready"]) == [second]
    person.update_task(id=first, status="todo")
    assert keys(agent.get_my_work()["ready"]) == [first]


def test_a_drop_frees_a_parent_but_leaves_dependents_blocked_with_a_notice(person, agent):
    parent = person.add()
    child = person.add(parent=parent)
    dependent = person.add(dependsOn=[child])
    person.update_task(id=child, status="dropped")
    assert keys(agent.get_my_work()["ready"]) == [parent]
    [notice] = person.get_inbox()["items"]
    assert (notice["kind"], dependent in notice["text"]) == ("notice", True)
    assert person.get_inbox()["attention"]["queueSize"] == 0

    person.dismiss_notice(noticeId=notice["noticeId"])
    assert person.get_inbox()["items"] == []
    assert person.update_task(id=child, status="todo")["task"]["status"] == "todo"


def test_cycles_are_refused_through_dependencies_and_parents(person):
    a = person.add()
    b = person.add(dependsOn=[a])
    c = person.add(dependsOn=[b])
    child = person.add(parent=a)
    for change in (
        {"id": a, "dependsOn": [a]},
        {"id": a, "dependsOn": [c]},
        {"id": a, "parent": a},
        {"id": a, "parent": child},
        {"id": child, "dependsOn": [c]},
        {"id": c, "parent": a},
    ):
        with refused("dependency_cycle"):
            person.update_task(**change, title="Changed")
    assert {card["title"] for card in person.search()["tasks"]} == {"A task"}
    assert person.update_task(id=child, parent=None, dependsOn=[c])["task"]["parent"] is None


@pytest.mark.parametrize(
    ("last", "code"),
    [
        ({"title": "x", "dependsOn": ["T-999"]}, "not_found"),
        ({"title": "x", "ref": "b", "dependsOn": ["a"], "parent": "a"}, "dependency_cycle"),
        ({"title": "x", "ref": "a"}, "invalid_argument"),
        ({"title": "x", "reservedFor": "nobody"}, "not_found"),
    ],
)
def test_creating_is_all_or_nothing(person, last, code):
    with refused(code):
        person.create_tasks(tasks=[{"title": "Fine", "ref": "a"}, last])
    assert sum(person.get_board_state()["counts"].values()) == 0
    assert person.add() == "T-1"


def test_a_task_is_named_by_id_or_key_in_any_case_and_only_in_its_workspace(board, person):
    task = person.get_task(id=person.add().lower())["task"]
    assert person.get_task(id=task["id"].upper())["task"] == task
    with refused("not_found"):
        Workspace(board).person.get_task(id=task["id"])


def test_fields_are_changed_and_cleared(person):
    key = person.add(project="web", dueAt="2031-05-06", labels=["a"], reservedFor="agent")
    assert person.get_task(id=key)["task"]["dueAt"] == "2031-05-06T23:59:59Z"
    changes = {"title": "New", "project": "", "dueAt": None, "labels": [], "reservedFor": None}
    task = person.update_task(id=key, **changes)["task"]
    assert {name: task[name] for name in changes} == changes | {"project": None}
    assert person.get_board_state()["projects"] == []


CHECK = {"kind": "text", "contains": "tests pass"}


@pytest.mark.parametrize(
    "change",
    [
        *({"status": status} for status in ("doing", "verifying", "review", "done", "dropped")),
        {"needsReview": False},
        {"reviewMinutes": 9},
        {"checks": []},
        {"checks": [CHECK | {"contains": "t"}]},
        {"title": "Easier"},
        {"description": ""},
        {"reservedFor": None},
        {"dependsOn": []},
        {"parent": None},
    ],
    ids=json.dumps,
)
def test_an_agent_cannot_edit_its_way_round_a_persons_task(person, agent, change):
    key = person.add(
        description="Do it well",
        needsReview=True,
        reviewMinutes=10,
        checks=[CHECK],
        reservedFor="rival",
        dependsOn=[person.add()],
        parent=person.add(),
    )
    before = person.get_task(id=key)
    with refused("forbidden"):
        agent.update_task(id=key, comment="Sneaky", **change)
    assert person.get_task(id=key) == before


def test_what_an_agent_may_edit(person, agent):
    theirs = person.add(status="backlog", checks=[CHECK])
    with refused("forbidden"):
        agent.update_task(id=theirs, status="todo")
    more_checks = [CHECK, {"kind": "human", "label": "Look"}]
    agent.update_task(id=theirs, comment="A thought", needsReview=True, checks=more_checks)
    own = agent.add(parent=person.add(), status="backlog")
    assert agent.update_task(id=own, title="Mine", status="todo")["task"]["status"] == "todo"
    lease = agent.claim(own)
    with refused("forbidden"):
        agent.update_task(id=own, status="todo")
    agent.release_task(**lease)
    agent.update_task(id=own, status="dropped")
    with refused("forbidden"):
        agent.update_task(id=own, status="todo")


def test_the_board_counts_and_shows_its_columns(person, agent):
    for project in ("web", "web", None):
        person.add(project=project)
    agent.complete_task(**agent.claim("T-1"), outcome="Done")
    person.update_task(id="T-3", project="web")
    state = agent.get_board_state(project="web", limit=1)
    assert {status: total for status, total in state["counts"].items() if total} == {"todo": 2, "done": 1}
    assert (keys(state["cards"]["todo"]), keys(state["cards"]["done"])) == (["T-2"], ["T-1"])


def test_an_idle_agent_gets_what_is_due_within_1500_bytes(person, agent, clock):
    for hours in (-3, -2, -1, 1, 2, 100):
        person.add("é" * 500, dueAt=as_time(clock.now + hours * 3600).isoformat())
    work = agent.get_my_work()
    assert (keys(work["overdue"]), keys(work["dueSoon"])) == (["T-1", "T-2"], ["T-4"])
    assert work["more"] == ["overdue", "dueSoon"]
    assert len(work["ready"]) == 5
    assert all(card["title"].startswith("éé") and card["title"].endswith("…") for card in work["ready"])
    assert len(json.dumps(work, ensure_ascii=False, separators=(",", ":")).encode()) <= 1500
    overdue = {"dueBefore": as_time(clock.now).isoformat(), "limit": 2}
    first = agent.search(**overdue)
    rest = agent.search(**overdue, cursor=first["nextCursor"])
    assert keys(first["tasks"] + rest["tasks"]) == ["T-1", "T-2", "T-3"]


def test_a_long_record_is_paged_without_loss(person):
    key = person.add()
    for number in range(7):
        person.update_task(id=key, comment=str(number))
    texts, cursor = [], None
    for _ in range(3):
        record = person.get_task(id=key, limit=3, cursor=cursor)
        texts, cursor = [comment["text"] for comment in record["comments"]] + texts, record["nextCursor"]
    assert (texts, cursor) == (list("0123456"), None)


def test_decisions_and_learnings_reach_related_tasks(person, agent):
    first, _, elsewhere = person.add(project="web"), person.add(project="web"), person.add(project="app")
    agent.record_decision(text="Use tabs", reason="Habit", project="web")
    agent.record_decision(text="Write British English")
    agent.record_decision(text="Only here", taskId=elsewhere)
    agent.complete_task(**agent.claim(first), outcome="Done", learnings=["The build needs Node 22"])
    claim = agent.start_task(project="web")
    assert [note["text"] for note in claim["decisions"]] == ["Use tabs", "Write British English"]
    assert [note["text"] for note in claim["learnings"]] == ["The build needs Node 22"]
    claim = agent.start_task(id=elsewhere)
    assert [note["text"] for note in claim["decisions"]] == ["Only here", "Write British English"]
    assert claim["learnings"] == []


def test_the_event_log_is_followed_by_cursor(person, agent):
    start = person.list_events()["latestEventId"]
    person.add()
    agent.claim()
    first = person.list_events(cursor=str(start), limit=2)
    rest = person.list_events(cursor=first["nextCursor"])
    assert [(event["type"], event["byName"]) for event in first["events"] + rest["events"]] == [
        ("task.created", "owner"),
        ("run.started", "agent"),
        ("task.moved", "agent"),
    ]
