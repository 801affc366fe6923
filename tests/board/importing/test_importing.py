import asyncio
import json

import pytest

from claimboard.board.transfer.importing import staging
from claimboard.board.transfer.importing.readers import formats
from tests.support.workspace import Workspace, refused

TABLE = """\
Issue key,Summary,Description,Status,Priority,Labels,Project name,Due date,Parent key,Blocked by
OP-1,Launch,,To Do,High,,Site,2030-05-01,,
OP-2,Write,Crème brûlée,In Progress,Low,"docs, web",,,OP-1,OP-4
OP-3,Choose,,Done,,,,,,
OP-4,Research,,To Do,,,,,,OP-3
OP-5,Someday,,Backlog,,,,,,
"""


def titles(person, **filters):
    return sorted(task["title"] for task in person.search(limit=200, **filters)["tasks"])


def ready(agent):
    return [task["title"] for task in agent.get_my_work()["ready"]]


def finish(agent):
    agent.complete_task(**agent.claim(), outcome="Done")


def test_imported_tasks_behave_like_any_others(person, agent):
    report = person.import_tasks(text=TABLE)
    assert (report["format"], report["firstKey"], report["lastKey"]) == ("jira", "T-1", "T-5")
    assert (report["created"], report["subtasks"], report["dependencies"]) == (5, 1, 2)
    counts = person.get_board_state()["counts"]
    assert (
        {s: n for s, n in counts.items() if n} == report["statuses"] == {"todo": 3, "done": 1, "backlog": 1}
    )
    launch, write = (person.get_task(id=key)["task"] for key in ("T-1", "T-2"))
    assert (launch["title"], launch["priority"], launch["dueAt"]) == (
        "Launch",
        "high",
        "2030-05-01T23:59:59Z",
    )
    assert (write["parent"], write["project"], write["labels"]) == (launch["id"], "Site", ["docs", "web"])
    assert titles(person, query="creme") == titles(person, label="web") == ["Write"]
    with refused("forbidden"):
        agent.update_task(id="T-1", title="Mine now")
    for title in ("Research", "Write", "Launch"):
        assert ready(agent) == [title]
        finish(agent)


def test_an_import_is_one_event_and_nothing_in_the_inbox(workspace, person, files):
    before = str(person.list_events()["latestEventId"])
    files.bring(workspace, TABLE)
    [event] = person.list_events(cursor=before)["events"]
    assert (event["type"], event["by"], event["data"]["count"]) == ("tasks.imported", person.id, 5)
    assert (
        person.get_inbox()["items"]
        == workspace.rows("SELECT * FROM outbox WHERE workspace_id = :workspace")
        == []
    )


def test_a_dry_run_reports_the_same_and_writes_nothing(workspace, person, files):
    rehearsed = files.bring(workspace, TABLE, dryRun=True)
    assert rehearsed == person.import_tasks(text=TABLE, dryRun=True)
    assert titles(person) == []
    assert files.bring(workspace, TABLE) == rehearsed | {"dryRun": False, "firstKey": "T-1", "lastKey": "T-5"}


def test_importing_again_adds_only_what_is_new(board, person, agent):
    person.import_tasks(text=TABLE)
    person.update_task(id="T-4", title="Research, renamed")
    again = person.import_tasks(text=TABLE + "OP-6,Interview,,To Do,,,,,OP-4,\n")
    assert (again["created"], len(again["skipped"][0]["items"]), again["changed"]) == (1, 5, [])
    assert ready(agent) == ["Interview"]
    person.import_tasks(text="Issue key,Summary,Blocked by\nOP-7,From another file,OP-1")
    assert [task["key"] for task in person.get_task(id="T-7")["blockedBy"]] == ["T-1"]
    assert Workspace(board).person.import_tasks(text=TABLE)["created"] == 5


def test_a_new_subtask_cannot_close_a_circle_through_the_board(person):
    person.import_tasks(text="Issue key,Summary\nOP-1,Parent\nOP-2,Other")
    person.update_task(id="T-2", dependsOn=["T-1"])
    report = person.import_tasks(text="Issue key,Summary,Parent,Blocked by\nOP-3,Child,OP-1,OP-2")
    assert report["changed"] == [
        {"reason": "A parent that closes a circle is left out", "items": ["T-3: Child"]}
    ]
    assert person.get_task(id="T-3")["task"]["parent"] is None


def test_a_new_epic_cannot_inherit_a_circle_through_the_board(workspace, person, agent, files):
    person.import_tasks(text="Issue key,Summary\nOP-1,Old\nOP-9,Later")
    person.update_task(id="T-2", dependsOn=["T-1"])
    text = "Issue key,Summary,Parent,Blocked by\nOP-2,Part,OP-4,\nOP-3,New,OP-1,OP-2\nOP-4,Epic,,OP-9"
    assert [finding["items"] for finding in files.bring(workspace, text)["changed"]] == [["T-4: New"]]
    for _ in range(5):
        finish(agent)


def test_no_subtask_is_offered_before_its_ancestors_have_arrived(workspace, person, agent, files):
    rows = [f"OP-{number},Part,OP-1,," for number in range(2, 9)]
    text = "\n".join(["Issue key,Summary,Parent,Status,Priority", "OP-1,Epic,,Backlog,Urgent", *rows])
    offered = []
    files.carry_out(workspace, files.plan(workspace, text), lambda: offered.extend(ready(agent)))
    assert offered == []
    person.update_task(id=person.search(query="epic")["tasks"][0]["key"], status="todo")
    assert agent.start_task()["task"]["priority"] == "urgent"


def test_no_agent_gets_a_task_master_subtask_before_its_task_may_start(workspace, agent, files):
    tasks = [
        {"id": 1, "title": "Build", "dependencies": [3], "subtasks": [{"id": 1, "title": "Part"}]},
        {"id": 2, "title": "Someday", "status": "deferred", "subtasks": [{"id": 1, "title": "Not now"}]},
        {"id": 3, "title": "Design"},
    ]
    files.bring(workspace, json.dumps({"tasks": tasks}))
    for title in ("Design", "Part", "Build"):
        assert ready(agent) == [title]
        finish(agent)
    assert ready(agent) == []


def test_the_oldest_task_comes_first(person, agent):
    issues = [{"title": f"Of {year}", "createdAt": f"{year}-01-01T00:00:00Z"} for year in (2026, 2024, 2025)]
    person.import_tasks(text=json.dumps(issues))
    assert ready(agent) == ["Of 2024", "Of 2025", "Of 2026"]
    assert person.get_task(id="T-1")["task"]["createdAt"] == "2024-01-01T00:00:00Z"


def test_overlong_labels_are_cut_to_what_the_board_takes(person):
    report = person.import_tasks(
        text=json.dumps([{"title": "A", "labels": ["x" * 101, *map(str, range(50))]}])
    )
    labels = person.get_task(id="T-1")["task"]["labels"]
    assert (len(labels), len(report["changed"])) == (50, 2)
    person.update_task(id="T-1", labels=labels)


def test_refusals_import_nothing(workspace, person, agent, files):
    with refused("forbidden"):
        agent.import_tasks(text="- A")
    with refused("too_large"):
        person.import_tasks(text="A task\n" * 1001)
    with refused("invalid_argument") as body:
        files.bring(workspace, TABLE + 'OP-6,"Unclosed')
    assert "line 7" in body["message"]
    with refused("invalid_argument") as body:
        files.bring(workspace, TABLE.encode("cp1252"))
    assert "--encoding" in body["hint"]
    assert titles(person) == []


@pytest.mark.parametrize(("saved", "named"), [("utf-16", None), ("utf-8-sig", None), ("cp1252", "cp1252")])
def test_encodings(workspace, files, saved, named):
    assert files.plan(workspace, TABLE.encode(saved), encoding=named) == files.plan(workspace, TABLE)


def test_no_task_can_be_taken_before_its_blockers_arrive(workspace, person, agent, files):
    seen = set()

    def work_meanwhile():
        seen.update(ready(agent))
        person.add("Made meanwhile", status="backlog")

    assert files.carry_out(workspace, files.plan(workspace, TABLE), work_meanwhile)["created"] == 5
    assert seen == {"Research"}


def test_two_imports_of_one_file_at_once_add_it_once(workspace, person, files):
    plans = [files.plan(workspace, TABLE) for _ in range(2)]

    async def run(plan):
        return [step async for step in staging.carry_out(workspace.board, person.caller, plan)][-1].created

    async def both():
        return await asyncio.gather(*map(run, plans))

    assert sum(asyncio.run(both())) == len(titles(person)) == 5


def crash(*_):
    raise ConnectionError


def left_behind(workspace):
    return workspace.rows("SELECT id FROM import_batches WHERE workspace_id = :workspace")


def test_an_accepted_import_is_finished_after_a_crash(workspace, person, files, clock):
    with pytest.raises(ConnectionError):
        files.carry_out(workspace, files.plan(workspace, TABLE), crash)
    assert len(titles(person)) == 2
    clock.advance(5)
    asyncio.run(staging.settle_unattended(workspace.board))
    assert (len(titles(person)), left_behind(workspace)) == (5, [])
    assert person.list_events()["events"][-1]["by"] == person.id


def test_a_crash_before_acceptance_leaves_nothing(workspace, person, files, clock, monkeypatch):
    monkeypatch.setattr(staging, "_accept", crash)
    with pytest.raises(ConnectionError):
        files.bring(workspace, TABLE)
    assert left_behind(workspace)
    clock.advance(minutes=11)
    asyncio.run(staging.settle_unattended(workspace.board))
    assert titles(person) == left_behind(workspace) == []


def test_a_paste_is_read_while_others_write(workspace, person, monkeypatch):
    read = formats.read

    def read_beside_a_write(*args, **options):
        person.add("Made meanwhile")
        return read(*args, **options)

    monkeypatch.setattr(formats, "read", read_beside_a_write)
    paste = {"text": "- Pasted", "idempotencyKey": "once"}
    first = asyncio.run(workspace.board.call(person.caller, "import_tasks", paste))
    assert (first.created, first.first_key) == (1, "T-2")
    assert person.import_tasks(**paste) == first.model_dump(mode="json")


def test_the_same_words_under_another_heading_are_another_task(person):
    first = "# Login\n## Setup\n- [x] Write tests\n- [ ] Form\n  - [ ] Fields\n    - [ ] Check"
    for text, created in [
        (first, 4),
        (first, 0),
        (first.replace("- [x]", "### Done\n- [ ]"), 0),
        ("# Billing\n## Setup\n- Write tests", 1),
        ("# Login\n## Setup\n- [ ] Page\n  - [ ] Fields\n    - [ ] Check", 3),
        ("- Write tests", 1),
    ]:
        assert person.import_tasks(text=text)["created"] == created, text


def test_a_list_that_an_earlier_release_imported_is_known_again(person, monkeypatch):
    text = "# Login\n- Write tests\n  - Unit\n    - Parser\n# Billing\n- Write tests"
    with monkeypatch.context() as earlier:
        earlier.setattr("claimboard.board.transfer.importing.links._section", lambda *_: "")
        person.import_tasks(text=text)
    assert person.import_tasks(text=text)["created"] == 0
    assert person.import_tasks(text="# Search\n- Write tests\n  - Unit")["created"] == 2
