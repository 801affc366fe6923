"""A database of each release, which `make fixture` kept, goes on working under this one."""

import gzip
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from runtime import backups
from tests.operations.everything import contents
from tests.support.workspace import Clock, Workspace

FOLDER = Path(__file__).with_name("databases")
THE_RECORD = (
    "members",
    "tasks",
    "comments",
    "notes",
    "runs",
    "questions",
    "receipts",
    "approvals",
    "threads",
)


@pytest.mark.parametrize("release", ["0.1.0"])
def test_a_database_of_an_earlier_release_still_works(open_board, new_database_url, tmp_path, release):
    file = tmp_path / "old.db"
    file.write_bytes(gzip.decompress((FOLDER / f"{release}.db.gz").read_bytes()))
    board = open_board(new_database_url(), Clock())
    backups.restore(board, file, replace=False)  # This migrates a copy, and loads it.

    now = contents(board)
    with closing(sqlite3.connect(file)) as old:
        for table in (*THE_RECORD, "events"):
            ids = [id for (id,) in old.execute(f"SELECT id FROM {table} ORDER BY id")]
            assert ids
            assert [row["id"] for row in now[table]] == ids

    workspace = Workspace(board, name="default")
    person, agent = workspace.person, workspace.agent
    review, question = person.get_inbox()["items"][:2]
    assert (
        person.review_task(id=review["key"], receiptId=review["receiptId"], decision="accept")["status"]
        == "done"
    )
    person.answer_question(questionId=question["questionId"], answer="Still here")
    assert agent.start_task(id=question["key"])["answers"][-1]["answer"] == "Still here"
    assert agent.start_task(id="T-2")["approval"]["step"] == "heirloom"
    assert agent.agent_inbox()["pending"][0]["text"] == "heirloom"
    assert len(agent.search(query="heirloom")["tasks"]) == len(now["tasks"])
