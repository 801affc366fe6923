import asyncio
import csv
import gzip
import io
import json
import re
import uuid
from contextlib import closing

import pytest

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.settings import Settings
from claimboard.board.service import Board
from claimboard.board.storage.migrate import migrate
from claimboard.board.storage.tables import metadata
from claimboard.board.transfer.exporting.layout import EXPORTED, LEFT_OUT, RECORD
from claimboard.board.transfer.importing.files import FileOptions, plan_import
from tests.support.workspace import Workspace, refused

ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[a-z]+_[0-9a-f]{32}")


def test_every_table_is_exported_or_left_out_on_purpose():
    listed = [*EXPORTED, *(table for tables in LEFT_OUT.values() for table in tables)]
    assert sorted(listed) == sorted(metadata.tables), (
        "Add the table to a list in board/transfer/exporting/layout.py."
    )


@pytest.mark.parametrize("name", EXPORTED)
def test_an_exported_table_can_be_restored(name):
    layout = RECORD[name]
    for key in layout.table.foreign_keys:
        if key.parent.name in layout.columns:
            target = key.column.table.name
            assert key.column.name in RECORD[target].columns
            assert key.parent.nullable or EXPORTED.index(target) < EXPORTED.index(name)
    withheld = set(layout.model.model_fields) - {*layout.columns, "workspace_id"}
    assert name == "workspaces" or not any(layout.model.model_fields[c].is_required() for c in withheld)


@pytest.fixture
def busy(board, workspace, person, agent, rival):
    """A workspace with a row in every exported table. Returns its secrets."""
    builder = workspace.member("agent", "builder")
    person.import_tasks(text="- Parent\n  - Child\u2028é\n- [x] Finished")
    person.update_task(id="T-1", comment="Mind the gap", labels=["a"], dueAt="2031-01-01", dependsOn=["T-3"])
    person.record_decision(text="Use tabs", reason="Taste", taskId="T-1")
    lease = builder.claim(person.add("Reviewed", needsReview=True, project="p"))
    receipt = builder.complete_task(**lease, outcome="Drafted", nextStep="Publish", learnings=["Go slowly"])
    person.review_task(id="T-4", receiptId=receipt["receiptId"], decision="accept")
    held = agent.claim(person.add("Asked", checks=[{"kind": "text", "contains": "ok"}]))
    agent.request_input(**held, question="Which?", options=["This", "That"])
    person.update_task(id="T-2", parent=person.add("Younger than its subtask", reservedFor=rival.id))
    builder.agent_update(description="Builds")
    agent.agent_update(description="Asks")
    person.send_message(recipient=rival.id, text="Plan it")
    turn = rival.next_turn(runnerId="first", running=[], waitSeconds=0)["turn"]
    in_turn = asyncio.run(board.authenticate(turn["token"]))
    board.perform(in_turn, "create_tasks", {"tasks": [{"title": "Made in a turn"}]})
    board.perform(in_turn, "agent_trigger", {"recipient": builder.id, "task": "Help me"})
    hashes = workspace.rows("SELECT token_hash FROM runs UNION SELECT token_hash FROM credentials")
    tokens = [person.token, agent.token, lease["leaseToken"], held["leaseToken"], turn["token"]]
    return tokens + [row.token_hash for row in hashes if row.token_hash]


def record(export):
    """The rows, less the events that tell of the workspace's own making."""
    rows = [json.loads(line) for line in export.splitlines()[1:-1]]
    return [row for row in rows if row.get("type") not in ("member.added", "agent.edited", "tasks.imported")]


def numbered(rows):
    """Each id replaced by its place among the ids, so that only the links between rows count."""
    places = {}
    return ID.sub(lambda id: str(places.setdefault(id[0], len(places))), json.dumps(rows, indent=0))


def test_an_export_has_every_table_and_no_secret(workspace, busy, files):
    export = files.export(workspace)
    assert {row["table"] for row in record(export)} == set(EXPORTED)
    assert [secret for secret in busy if secret.encode() in export] == []
    assert [row["table"] for row in record(files.export(Workspace(workspace.board)))] == [
        "workspaces",
        *["members"] * 3,
    ]


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory, clock):
    with closing(
        Board(Settings(data_dir=tmp_path_factory.mktemp("other"), rate_per_minute=0), clock)
    ) as board:
        migrate(board.database)
        yield board


@pytest.mark.parametrize("same_server", [True, False])
def test_an_export_imports_unchanged(board, elsewhere, workspace, person, busy, files, same_server):
    export = files.export(workspace)
    copy = Workspace(board if same_server else elsewhere)
    copy.agent.agent_update(description="Gives way to the export's")
    assert files.bring(copy, export.decode().replace("\n", "\r\n").encode("utf-16"))["created"] == 7

    def without_members(export):
        return [row for row in record(export) if row["table"] not in ("members", "agent_profiles")]

    assert numbered(without_members(files.export(copy))) == numbered(without_members(export))
    assert [agent["description"] for agent in copy.person.agent_list()["agents"]] == ["Asks", "Builds", ""]
    assert record(files.export(workspace)) == record(export)
    ours, theirs = (each.get_task(id="T-4")["task"]["id"] for each in (copy.person, person))
    assert (ours != theirs) == same_server
    for operation, arguments in [
        ("get_board_state", {}),
        ("get_inbox", {}),
        ("search", {"query": "tabs"}),
        ("search", {"query": "child"}),
        ("search", {"label": "a"}),
    ]:
        here, there = (each.call(operation, **arguments) for each in (copy.person, person))
        assert numbered(here) == numbered(there)
    assert numbered(copy.rival.get_my_work()) == numbered(workspace.rival.get_my_work())
    assert copy.member("agent", "builder").start_task(id="T-4")["approval"]["step"] == "Publish"
    started = copy.rows("SELECT * FROM outbox WHERE workspace_id = :workspace AND step = 'restart'")
    assert [entry.kind for entry in started] == ["claim", "claim", "thread", "thread"]
    assert (
        copy.rival.next_turn(runnerId="next", running=[], waitSeconds=0)["turn"]["messages"][0]["text"]
        == "Plan it"
    )
    assert copy.person.add() == "T-8"


def test_a_workspace_goes_only_into_an_empty_one_and_by_its_owner(board, workspace, person, files):
    person.add()
    export, copy = files.export(workspace), Workspace(board)
    with refused("workspace_not_empty"):
        files.bring(workspace, export)
    plan = files.plan(copy, export)
    copy.person.add("Made while the file was read")
    with refused("workspace_not_empty"):
        files.carry_out(copy, plan)
    copy.person = copy.member("person", "second")
    with refused("forbidden"):
        files.bring(copy, export)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('\n{"rows"', '\n{"table":"workspaces"}\n{"rows"', "incomplete"),
        ('"claimboardExport":1', '"claimboardExport":2', "version 2"),
        ('"status":"todo"', '"status":"odd"', "Line 6 is damaged: status"),
        ('"table":"tasks"', '"table":"credentials"', "unknown table"),
        ('"number":2', '"number":1', "do not fit together"),
        ('"title":"B"', '"title":"B","parentId":"FOREIGN"', "do not fit together"),
    ],
)
def test_a_damaged_export_imports_nothing(board, workspace, person, files, old, new, cause):
    person.add("A"), person.add("B")
    stranger, copy = Workspace(board).person, Workspace(board)
    foreign = stranger.get_task(id=stranger.add())["task"]["id"]
    damaged = files.export(workspace).decode().replace(old, new.replace("FOREIGN", foreign))
    with refused("invalid_argument") as body:
        files.bring(copy, damaged)
    assert cause in body["message"]
    assert copy.person.search()["tasks"] == []


def test_an_export_must_end_with_its_count(board, workspace, files):
    lines, copy = files.export(workspace).splitlines(keepends=True), Workspace(board)
    for wrong in (lines[:1], lines[:-1], lines * 2):
        with refused("invalid_argument") as body:
            files.bring(copy, b"".join(wrong))
        assert "incomplete" in body["message"]


def test_an_export_may_be_compressed(board, workspace, person, files, monkeypatch):
    person.add("Café")
    export, copy = files.export(workspace), Workspace(board)
    packed = gzip.compress(export)
    for data, cause in [(packed[:-20], "damaged"), (gzip.compress(b"- A list"), "Only a workspace's export")]:
        with refused("invalid_argument") as body:
            files.bring(copy, data)
        assert cause in body["message"]
    with pytest.raises(Refusal, match="Only the owner"):  # Before anything is unpacked.
        plan_import(board, copy.member("person", "member").caller, packed[:-20], FileOptions())
    monkeypatch.setattr("claimboard.board.transfer.importing.files.MAX_UNPACKED_BYTES", len(export))
    with refused("too_large") as body:
        files.bring(copy, gzip.compress(export + b"\n"))
    assert "admin backup" in body["hint"]
    files.bring(copy, packed)
    assert copy.person.get_task(id="T-1")["task"]["title"] == "Café"


def test_an_edited_export_cannot_reach_another_workspace(board, person, files):
    theirs = person.get_task(id=person.add("Private"))
    id, at, owner = theirs["task"]["id"], "2027-01-01T00:00:00Z", f"usr_{uuid.uuid4().hex}"
    rows = [
        {"table": "members", "id": owner, "kind": "person", "name": "Old", "nameKey": "old", "isOwner": True},
        {"table": "notes", "id": id, "kind": "decision", "authorId": owner, "text": "Planted"},
        {"table": "events", "type": "task.moved", "taskId": id, "data": {}},
    ]
    lines = [{"claimboardExport": 1}, *(row | {"createdAt": at} for row in rows), {"rows": 3}]
    copy = Workspace(board)
    files.bring(copy, "\n".join(map(json.dumps, lines)))
    assert person.get_task(id=id) == theirs
    assert [task["id"] for task in person.search(query="private")["tasks"]] == [id]
    assert len(copy.person.search(query="planted")["decisions"]) == 1
    assert not copy.member("person", "Old").whoami()["isOwner"]


def test_csv_runs_no_formula_and_reads_back(board, workspace, person, files):
    titles = ["=1+1", "+1", "-1", "@SUM(A1)", "'=guarded", "a;=SUM(A1);'=B(2); - é"]
    for title in titles:
        person.add(title, description="\t=2", labels=["=a", "b"], project="@p", dueAt="2031-01-01T00:00:00Z")
    person.update_task(id="T-2", parent="T-1", dependsOn=["T-3", "T-4"], priority="low")
    export = files.export(workspace, "csv")
    rows = list(csv.reader(io.StringIO(export.decode("utf-8-sig"), newline="")))
    assert len(rows) == 7
    assert [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))] == []
    by_semicolons = csv.reader(io.StringIO(export.decode("utf-8-sig"), newline=""), delimiter=";")
    assert [cell for row in by_semicolons for cell in row if cell.startswith("=") and "(" in cell] == []
    assert files.bring(workspace, export)["created"] == 0
    copy = Workspace(board)
    files.bring(copy, export)

    def described(person):
        tasks = [person.get_task(id=task["id"])["task"] for task in person.search()["tasks"]]
        same = ("title", "priority", "labels", "project", "dueAt")
        return sorted([*(t[name] for name in same), bool(t["parent"]), len(t["dependsOn"])] for t in tasks)

    assert described(copy.person) == described(person)
