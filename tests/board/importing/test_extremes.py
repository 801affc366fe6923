"""Whatever the board accepts, its export imports."""

import json
import re

import pytest

from claimboard.board.planning import cycles
from claimboard.board.transfer.exporting.layout import RECORD
from tests.support.workspace import Workspace

ODD = "\x01\x1b[0m\x7f\x85\u2028\ufeff\uffff\U0010ffff\"'\\%,;\t\r\n"
# Each is 100,000 long. A CSV has guards in the second, and Unicode's normal form of the third is longer.
LONGEST = ("a" + "\n" * 99_998 + "z", "a" + "\n=(" * 33_333, "\u0958" * 100_000, (ODD * 10_000)[:100_000])
DUE = (
    "2499-12-31T23:59:59-05:00",
    "2499-12-31T23:59:59-23:59",
    "1970-01-01T00:00:00+23:59",
    "1970-01-01T00:00:00Z",
)


def restored(board, workspace, files, format="jsonl"):
    copy = Workspace(board)
    files.bring(copy, files.export(workspace, format))
    return copy.person


def fields(person, key, *names):
    task = person.get_task(id=key)["task"]
    return [task[name] for name in names]


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_the_first_and_the_last_due_date(board, workspace, person, files, format):
    keys = [person.add(dueAt=due) for due in DUE]
    copy = restored(board, workspace, files, format)
    assert [fields(copy, key, "dueAt") for key in keys] == [fields(person, key, "dueAt") for key in keys]


def test_every_field_of_a_task_at_its_limit(board, workspace, person, files):
    names = ("title", "description", "labels", "project", "reviewMinutes", "position", "checks")
    for text, minutes, position in zip(
        LONGEST, (5e-324, 1440, 0.1, 1), (-1e12, 1e12, 5e-324, 0), strict=True
    ):
        labels = [f"{at:02}{text[:98]}" for at in range(50)]
        checks = [{"kind": "text", "contains": text[:500]}] * 20
        key = person.add(text[:500], description=text, labels=labels, project=text[:100], checks=checks)
        person.update_task(id=key, reviewMinutes=minutes, position=position, comment=text)
        person.record_decision(text=text, reason=text, taskId=key)
    copy = restored(board, workspace, files)
    for key in ("T-1", "T-2", "T-3", "T-4"):
        assert fields(copy, key, *names) == fields(person, key, *names)


def test_the_oddest_run_and_the_latest_deadlines(board, workspace, person, agent, files):
    person.set_attention_limit(items=1000, minutes=100_000)
    deep = json.loads("[" * 100 + '"\\u0000\\ud800"' + "]" * 100)
    artifacts = [float("inf"), float("nan"), 10**4000, 1e308, None, deep, {"rows": 1, "\0": "\ud800"}]
    lease = agent.claim(person.add(needsReview=True))
    agent.request_input(**lease, question=ODD, options=[ODD, "No"])
    agent.report_progress(**lease, note=ODD, relayedAnswer=ODD)
    agent.complete_task(
        **lease, outcome=f"\0{ODD}", artifacts=artifacts, claims=artifacts[:2], learnings=[ODD]
    )
    person.review_task(id="T-1", decision="later", until=DUE[1])
    agent.agent_trigger(recipient=workspace.rival.id, task=ODD, pickupSeconds=3650 * 86_400)
    copy = restored(board, workspace, files)
    [ours], [theirs] = (each.get_task(id="T-1")["receipts"] for each in (copy, person))
    assert (ours["artifacts"], ours["claims"]) == (theirs["artifacts"], theirs["claims"])
    assert len(copy.get_inbox(later=True)["items"]) == 1


@pytest.mark.parametrize("budget", [2**31 - 1, 10**15])
def test_a_budget_that_stands_for_no_limit(board, workspace, person, agent, files, budget):
    """SQLite stores any CLAIMBOARD_RUN_BUDGET, and PostgreSQL up to the first of these."""
    person.send_message(recipient=agent.id, text="Go")
    copy = Workspace(board)
    files.bring(copy, files.export(workspace).replace(b'"budget":50', b'"budget":%d' % budget))
    assert (
        copy.apply(lambda tx: tx.value("SELECT budget FROM trees WHERE workspace_id = :workspace"))
        == 2**31 - 1
    )


def test_a_null_that_is_left_out_is_read_as_null():
    required = [
        f"{table}.{name}"
        for table, layout in RECORD.items()
        for name in layout.columns
        if layout.table.columns[name].nullable and layout.fields.model_fields[name].default is not None
    ]
    assert required == ["attachments.task_id"]  # A file that has no task is not exported.


def test_a_csv_of_the_longest_texts(board, workspace, person, files):
    for text in (*LONGEST, *[LONGEST[0]] * 10):
        person.add("\u0958" * 500, description=text)
    copy = restored(board, workspace, files, "csv")
    for key in ("T-1", "T-2", "T-3", "T-14"):
        assert fields(copy, key, "title", "description") == fields(person, key, "title", "description")


@pytest.mark.parametrize(
    ("title", "read_as"), [("Total", "Total"), ("-", "-"), ("title", "title"), ("\x01", "T-1")]
)
def test_no_task_in_a_csv_is_taken_for_something_else(board, workspace, person, files, title, read_as):
    person.add(title)
    assert fields(restored(board, workspace, files, "csv"), "T-1", "title") == [read_as]


@pytest.mark.parametrize("format", ["jsonl", "csv"])
def test_an_empty_board(board, workspace, files, format):
    assert files.bring(Workspace(board), files.export(workspace, format))["created"] == 0


def test_the_cycles_that_an_earlier_release_allowed(board, workspace, person, files, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(cycles, "refuse", lambda *_: None)
        epic = {"title": "Epic", "ref": "epic", "dependsOn": ["qa"]}
        qa = {"title": "QA", "ref": "qa", "dependsOn": ["part"]}
        for _ in range(101):
            person.create_tasks(tasks=[epic, qa, {"title": "Part", "ref": "part", "parent": "epic"}])
    [*_, whole] = files.bring(Workspace(board), files.export(workspace), dryRun=True)["changed"]
    assert (whole["reason"], len(whole["items"])) == ("Some tasks cannot start", 101)
    assert any(item.startswith("T-1, T-2, T-3 wait for one another") for item in whole["items"])
    [cut] = files.bring(Workspace(board), files.export(workspace, "csv"), dryRun=True)["changed"]
    assert (cut["reason"], len(cut["items"])) == ("A dependency that closes a circle is left out", 101)


@pytest.mark.parametrize(("maker", "estimator", "minutes"), [("person", "agent", 4), ("agent", "person", 45)])
def test_an_estimate_stays_whose_it_was_in_an_earlier_release(
    board, workspace, agent, files, maker, estimator, minutes
):
    key = getattr(workspace, maker).add(needsReview=True)
    getattr(workspace, estimator).update_task(id=key, reviewMinutes=45)
    agent.complete_task(**agent.claim(key), outcome="Built")
    earlier, removed = re.subn(rb'"estimatedByPerson":\w+,', b"", files.export(workspace))
    files.bring(copy := Workspace(board), earlier)
    assert (removed, copy.person.get_inbox()["attention"]["minutes"]) == (1, minutes)
