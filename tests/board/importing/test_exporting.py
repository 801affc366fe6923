import csv
import gzip
import io
import json
import re
import uuid

import pytest
from sqlalchemy.orm import registry
from sqlmodel import Field, SQLModel

from claimboard.board.basics.refusals import Refusal
from claimboard.board.storage.tables import metadata
from claimboard.board.storage.tables.columns import secret_column
from claimboard.board.transfer.exporting.layout import EXPORTED, LEFT_OUT, RECORD, Layout
from claimboard.board.transfer.importing.files import FileOptions, plan_import
from tests.support.workspace import Workspace, refused

LOOKS_SECRET = re.compile("hash|secret|token|password|sealed|private|credential|api_key")
# Exported columns, as "table.column", that only look like secrets.
HARMLESS = {
    f"usage_{table}.{kind}_tokens"
    for table in ("entries", "reports")
    for kind in ("input", "output", "cached", "unpriced")
}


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


def suspects(layout):
    return {f"{layout.table.name}.{name}" for name in layout.columns if LOOKS_SECRET.search(name)}


def test_no_exported_column_looks_like_a_secret():
    assert set().union(*map(suspects, RECORD.values())) == HARMLESS, (
        "Declare a secret with secret_column(). If it is none, add it to HARMLESS."
    )


def test_a_column_is_withheld_for_its_mark_and_not_for_its_name():
    class Apart(SQLModel, registry=registry()):
        """Keeps the table below out of the board's schema."""

    class Usage(Apart, table=True):
        id: str = Field(primary_key=True)
        input_tokens: int
        commit_hash: str
        address: str = secret_column("")

    layout = Layout(Usage, Usage.__table__)
    assert [column.name for column in layout.query("any").selected_columns] == layout.columns
    assert layout.columns == ["id", "input_tokens", "commit_hash"]
    assert suspects(layout) == {"usage.input_tokens", "usage.commit_hash"}


def test_an_export_has_every_table_and_no_secret(workspace, busy, landed, files):
    def tables(export):
        return [json.loads(line)["table"] for line in export.splitlines()[1:-1]]

    export = files.export(workspace)
    assert set(tables(export)) == set(EXPORTED)
    assert [secret for secret in busy if secret.encode() in export] == []
    assert tables(files.export(Workspace(workspace.board))) == [
        "workspaces",
        *["members"] * 3,
        *["events"] * 3,
    ]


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
