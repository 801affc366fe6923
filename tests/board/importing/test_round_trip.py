"""An export that is imported gives the same database, but for the differences that are named here."""

import gzip
import json
import re
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest

from claimboard.board.basics.settings import Settings
from claimboard.board.service import Board
from claimboard.board.storage.migrate import migrate
from claimboard.board.transfer.exporting.layout import EXPORTED, LEFT_OUT, RECORD
from tests.operations.everything import contents
from tests.support import ROOT
from tests.support.workspace import Workspace

TABLES = (*EXPORTED, *LEFT_OUT["rebuilt from the record"])
ID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[a-z]+_[0-9a-f]{32}")
JSON = {"data", "options", "body", "checks", "labels", "paths", "files"}
# Since 0.2.0, whose rows get these values.
ADDED_SINCE = {
    "questions": {"isPermission": False, "used": False},
    "tasks": {"returns": 0},
}
RESET = {
    "members": {"is_owner": False},  # The workspace keeps its own owner.
    "runs": {
        "token_hash": None,  # A secret. The agent resumes its run, and gets a new token.
        "seen_comment_id": 0,  # Resuming gives the latest comments, and sets this again.
        "restarts": 0,  # Of its term, by the server that it has left.
    },
    "threads": {"holder": None, "restarts": 0},  # A holder is a credential or a runner, and neither travels.
    "works": {"turn_id": None, "awaited": False},  # No turn travels.
    "ready_tasks": {"set_aside": False},  # The first runner to meet the task sets it aside again.
}


@pytest.fixture(scope="module")
def elsewhere(tmp_path_factory, clock):
    settings = Settings(data_dir=tmp_path_factory.mktemp("other"), rate_per_minute=0)
    with closing(Board(settings, clock)) as board:
        migrate(board.database)
        yield board


@pytest.fixture
def full(workspace, person, agent, busy, landed, clock):
    """Every exported column has, in some row, a value that a restore could not supply by default."""
    clock.advance(0.25)
    worker = workspace.member("agent", "worker")
    key = person.add("Eventful", priority="high", description=" Spaced \n", needsReview=True)
    for comment in ("Again", "Again", "Once more"):
        person.update_task(id=key, comment=comment)
    lease = worker.claim(key)
    question = worker.request_input(**lease, question="May I?")
    person.answer_question(questionId=question["questionId"], answer="Yes")
    receipt = worker.complete_task(**lease, outcome="Drafted", nextStep="Send it")
    person.review_task(id=key, receiptId=receipt["receiptId"], decision="accept")
    worker.complete_task(**worker.claim(key), outcome="Sent")
    thread = person.send_message(recipient=agent.id, text="Say so", taskId=key)["threadId"]
    agent.agent_inbox()
    agent.agent_reply(threadId=thread, result="So")
    person.send_message(recipient=agent.id, text="And now?")
    agent.agent_inbox()
    person.update_task(id=key, dependsOn=[person.add("Part of it", parent=key)])
    person.import_tasks(text="Title,URL\nImported,https://example.org/1")
    person.remove_agent(id=worker.id)
    person.update_account(name="Former owner")
    make_up_the_rest(workspace)


def make_up_the_rest(workspace):
    """So that a new column is tested too. If a constraint refuses its value, set it in `full` by an operation."""
    rows = contents(workspace.board, workspace.id)
    with workspace.board.transaction(workspace.id) as tx:
        for table, layout in RECORD.items():
            for name, field in layout.model.model_fields.items():
                if all(row[name] == field.default for row in rows[table]):
                    value, id = (
                        made_up(layout.table.columns[name], field.default, rows),
                        rows[table][-1]["id"],
                    )
                    tx.run(f"UPDATE {table} SET {name} = :value WHERE id = :id", value=value, id=id)


def made_up(column, default, rows):
    for key in column.foreign_keys:
        return rows[key.column.table.name][0]["id"]
    if column.name in JSON:
        return '[{"made": "up"}]'
    kind = getattr(column.type, "impl", column.type).python_type
    return {str: "made up ✓", int: 7, float: 1_950_000_000.125, bool: not default}[kind]


def snapshot(workspace):
    found = contents(workspace.board, workspace.id)
    for part in found["attachment_parts"]:
        part["content"] = part["content"].hex()
    return {table: found[table] for table in TABLES}


def new_ids(source, before, after):
    """Ids that are taken get a new ending, and a member who was there already stands in for its namesake."""
    by_beginning = {id[:-12]: id for id in ID.findall(json.dumps(after))}
    ids = {id: by_beginning.get(id[:-12], id) for id in ID.findall(json.dumps(source))}
    present = {member["name"]: member["id"] for member in before["members"]}
    ids |= {
        member["id"]: present[member["name"]] for member in source["members"] if member["name"] in present
    }
    return ids | {source["workspaces"][0]["id"]: before["workspaces"][0]["id"]}


def expected_of(source, before, after):
    """What a workspace that held `before` should hold once `source` is restored. `after` lends only its new ids."""
    ids = new_ids(source, before, after)
    rows = json.loads(ID.sub(lambda id: ids[id[0]], json.dumps(source)))
    for table, values in RESET.items():
        rows[table] = [row | values for row in rows[table]]
    # The workspace keeps its name and age, and its members their own rows.
    rows["workspaces"][0] |= {name: before["workspaces"][0][name] for name in ("name", "created_at")}
    present = {member["id"]: member for member in before["members"]}
    rows["members"] = [*(present | {m["id"]: m for m in rows["members"] if m["id"] not in present}).values()]
    # Mail that a runner was working on is left for the next runner.
    for message in rows["messages"]:
        if message["turn_id"]:
            message |= {"turn_id": None, "state": "retry"}
    # The log has the workspace's own past first, and ends with the import.
    assert after["events"][-1]["type"] == "tasks.imported"
    for event in rows["events"]:
        if event["type"] == "task.commented":
            place = [comment["id"] for comment in source["comments"]].index(
                json.loads(event["data"])["commentId"]
            )
            event["data"] = json.dumps(
                json.loads(event["data"]) | {"commentId": after["comments"][place]["id"]}
            )
    rows["events"] = [*before["events"], *rows["events"], after["events"][-1]]
    # These are numbered afresh, in the same order.
    for table in ("comments", "messages", "usage_entries", "attachment_parts", "events"):
        rows[table] = [old | {"id": new["id"]} for old, new in zip(rows[table], after[table], strict=True)]
    # The order of search entries means nothing, and neither does a count of none.
    entry_ids = {entry["subject_id"]: entry["id"] for entry in after["search_entries"]}
    rows["search_entries"] = [
        row | {"id": entry_ids.get(row["subject_id"])} for row in rows["search_entries"]
    ]
    rows["task_counts"] = [row for row in rows["task_counts"] if row["total"]]
    return rows


def differences(expected, found):
    """For each table that differs, the rows that are missing and those that are extra."""

    def comparable(name, value):
        """JSON may be spaced differently, and SQLite gives a boolean as a number."""
        if name in JSON:
            return json.dumps(json.loads(value))
        return int(value) if isinstance(value, bool) else value

    def counted(rows):
        return Counter(tuple((name, comparable(name, row[name])) for name in sorted(row)) for row in rows)

    pairs = {table: (counted(expected[table]), counted(found[table])) for table in TABLES}
    return {table: (want - got, got - want) for table, (want, got) in pairs.items() if want != got}


def lost_in_restoring(source, export, copy, files):
    before = snapshot(copy)
    files.bring(copy, export)
    after = snapshot(copy)
    return differences(expected_of(snapshot(source), before, after), after)


@pytest.mark.parametrize("same_server", [True, False])
def test_a_restored_workspace_has_the_same_rows(board, elsewhere, workspace, full, files, same_server):
    source, copy = snapshot(workspace), Workspace(board if same_server else elsewhere)
    assert all(source.values())
    copy.agent.agent_update(description="Gives way to the export's")
    export = files.export(workspace).decode().replace("\n", "\r\n").encode("utf-16")
    assert lost_in_restoring(workspace, export, copy, files) == {}
    assert snapshot(workspace) == source
    ours, theirs = (each.person.get_task(id="T-4")["task"]["id"] for each in (copy, workspace))
    assert (ours != theirs) == same_server


def test_a_column_that_is_left_out_is_noticed(board, workspace, full, files):
    export = re.sub(rb',"lateResult":"[^"]*"', b"", files.export(workspace))
    [(table, (missing, extra))] = lost_in_restoring(workspace, export, Workspace(board), files).items()
    assert (table, set(*missing) - set(*extra)) == ("threads", {("late_result", "made up ✓")})


def test_work_goes_on_in_a_restored_workspace(board, workspace, busy, files):
    copy = Workspace(board)
    assert files.bring(copy, files.export(workspace))["created"] == 7
    assert len(copy.person.search(query="tabs")["decisions"]) == 1
    assert [task["key"] for task in copy.person.search(query="child")["tasks"]] == ["T-2"]
    assert copy.member("agent", "builder").start_task(id="T-4")["approval"]["step"] == "Publish"
    started = copy.rows("SELECT * FROM outbox WHERE workspace_id = :workspace AND step = 'restart'")
    assert sorted(entry.kind for entry in started) == ["claim", "claim", "thread", "thread"]
    turn = copy.rival.next_turn(runnerId="next", running=[], waitSeconds=0)["turn"]
    assert turn["messages"][0]["text"] == "Plan it"
    assert copy.person.add() == "T-8"


def test_an_export_of_an_earlier_release_is_read_and_written_alike(board, files, tmp_path):
    """The file is what 0.2.0 exported from the database that is kept of that release."""
    export = gzip.decompress((Path(__file__).with_name("exports") / "0.2.0.jsonl.gz").read_bytes())
    database = gzip.decompress((ROOT / "tests/operations/databases/0.2.0.db.gz").read_bytes())
    (tmp_path / "claimboard.db").write_bytes(database)
    with closing(Board(Settings(data_dir=tmp_path))) as old:
        migrate(old.database)
        source = Workspace(old, name="default")
        for line, earlier in zip(files.export(source).splitlines()[1:], export.splitlines()[1:], strict=True):
            assert json.loads(line) == ADDED_SINCE.get(json.loads(line).get("table"), {}) | json.loads(
                earlier
            )
        assert lost_in_restoring(source, export, Workspace(board), files) == {}
