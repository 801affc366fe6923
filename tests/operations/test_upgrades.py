"""A database of each release, which `make fixture` kept, goes on working under this one."""

import gzip
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner
from sqlalchemy import MetaData, create_engine

from claimboard.board.basics.settings import Settings
from claimboard.board.core import indexing
from claimboard.board.service import Board
from claimboard.board.storage.migrate import MIGRATIONS, exclusive, migrate
from claimboard.board.storage.tables import is_declared
from claimboard.cli.main import main
from claimboard.runtime import backups
from claimboard.runtime.data_lock import lock_data_dir
from tests.operations.everything import contents
from tests.support.workspace import Clock, Workspace, refused

RECORD = (
    *("members", "tasks", "comments", "notes", "runs"),
    *("questions", "receipts", "approvals", "threads", "events"),
)


def unpacked(release, file):
    file.write_bytes(
        gzip.decompress((Path(__file__).with_name("databases") / f"{release}.db.gz").read_bytes())
    )
    return file


@pytest.fixture(params=["0.1.0", "0.2.0"])
def file(request, tmp_path):
    return unpacked(request.param, tmp_path / "old.db")


def load_unmigrated(file, board, scratch):
    """Gives the board's database the file's schema and rows, as that release would have left them."""
    engine, tables = create_engine(f"sqlite:///{file}"), MetaData()
    with engine.connect() as old:
        schema = old.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()
        shutil.copytree(MIGRATIONS, scratch)
        for later in (script for script in scratch.glob("versions/*.py") if script.name[:4] > schema):
            later.unlink()
        migrate(board.database, scratch)
        tables.reflect(old, only=lambda name, _: is_declared(name) and name != "alembic_version")
        with exclusive(board.database) as new:
            if not board.database.file:
                new.exec_driver_sql("SET session_replication_role = replica")  # Rows come in any order.
            for table in tables.sorted_tables:
                if rows := old.execute(table.select()).mappings().all():
                    new.execute(table.insert(), rows)
                if not board.database.file and table.autoincrement_column is not None:
                    new.exec_driver_sql(f"SELECT setval('{table.name}_id_seq', max(id)) FROM {table.name}")
    engine.dispose()


def test_an_upgrade_leaves_the_summaries_as_this_release_would_write_them(file, new_database_url, tmp_path):
    def summaries():
        tables = [tx.all(f"SELECT * FROM {name}") for name in ("ready_tasks", "task_labels")]
        return [sorted(tuple(vars(row).values()) for row in rows) for rows in tables]

    with closing(Board(Settings(data_dir=tmp_path / "data", database_url=new_database_url()))) as board:
        load_unmigrated(file, board, tmp_path / "migrations")
        migrate(board.database)
        with board.transaction(None) as tx:
            migrated = summaries()
            for task in tx.all("SELECT * FROM tasks"):
                tx.enter(task.workspace_id, tx.now)
                indexing.STEPS["fields"](tx, indexing.Job("fields", task.id))
            assert all(migrated)
            assert migrated == summaries()


@pytest.fixture
def upgraded(new_database_url, tmp_path):
    """Gives the workspace of 0.2.0's database, after some statements have been run on it and it was upgraded."""
    with closing(Board(Settings(data_dir=tmp_path / "data", database_url=new_database_url()))) as board:

        def upgrade(statements):
            with closing(sqlite3.connect(file := unpacked("0.2.0", tmp_path / "old.db"))) as old:
                old.executescript(statements)
            load_unmigrated(file, board, tmp_path / "migrations")
            migrate(board.database)
            return Workspace(board, name="default")

        yield upgrade


def test_an_upgrade_folds_the_words_again(upgraded):
    person = upgraded(
        """UPDATE tasks SET title = '去上海', labels = '["مُحَمَّد"]' WHERE number = 1;
           UPDATE tasks SET title = '在海上' WHERE number = 2;
           UPDATE notes SET reason = 'किताबें' WHERE kind = 'decision'"""
    ).person
    assert [task["key"] for task in person.search(query="上海")["tasks"]] == ["T-1"]
    assert [task["key"] for task in person.search(query="محمد")["tasks"]] == ["T-1"]
    assert {note["reason"] for note in person.search(query="किताब")["decisions"]} == {"किताबें"}


def test_an_upgrade_shows_where_github_s_issues_came_from(upgraded):
    person = upgraded(
        """INSERT INTO task_origins (origin, workspace_id, task_id)
           SELECT 'https://github.com/acme/site/issues/7', workspace_id, id FROM tasks WHERE number = 1
           UNION SELECT 'jira:OP-1', workspace_id, id FROM tasks WHERE number = 2"""
    ).person
    sources = [person.get_task(id=key)["task"]["sourceUrl"] for key in ("T-1", "T-2")]
    assert sources == ["https://github.com/acme/site/issues/7", None]


def test_an_upgrade_lets_labels_match_in_any_case(upgraded):
    workspace = upgraded(
        """CREATE TEMP TABLE copy AS SELECT * FROM tasks WHERE number = 1;
           UPDATE copy SET id = 'task-101', number = 101, status = 'todo', project = 'Shop', parent_id = NULL,
                           assignee_id = NULL, reserved_for = NULL, labels = '["büro", "Büro"]';
           INSERT INTO tasks SELECT * FROM copy;
           INSERT INTO task_labels (workspace_id, task_id, label, number, status)
           SELECT workspace_id, copy.id, value, number, status FROM copy, json_each(labels);
           INSERT INTO ready_tasks (workspace_id, task_id, lane, reserved_for, set_aside, priority, due_order, position)
           SELECT workspace_id, copy.id, 'project:Shop\tlabel:' || value, '', FALSE, 0, 0, 0
           FROM copy, json_each(labels)"""
    )
    assert [task["key"] for task in workspace.person.search(label="BÜRO")["tasks"]] == ["T-101"]
    assert workspace.rows("SELECT lane FROM ready_tasks WHERE number = 101") == [
        SimpleNamespace(lane="project:Shop\tlabel:büro")
    ]


def test_an_upgrade_applies_what_subtasks_inherit_and_reports_each_cycle(upgraded):
    links = {  # Each task's status, parent and dependencies.
        101: ("backlog", None, []),
        102: ("done", 101, []),
        103: ("todo", 102, []),
        104: ("todo", None, [105]),  # An epic that depends on its own subtask.
        105: ("todo", 104, []),
        106: ("todo", None, [107]),  # Its subtask now waits for 107, which waits for that subtask.
        107: ("todo", None, [108]),
        108: ("todo", 106, []),
        109: ("todo", None, [110]),  # The same, but with nothing left to wait for.
        110: ("todo", None, [111]),
        111: ("done", 109, []),
    }
    statements = []
    for number, (status, parent, awaited) in links.items():
        statements += [
            "CREATE TEMP TABLE copy AS SELECT * FROM tasks WHERE number = 1",
            f"""UPDATE copy SET id = 'task-{number}', number = {number}, status = '{status}', project = NULL,
                labels = '[]', assignee_id = NULL, reserved_for = NULL, parent_id = 'task-' || {parent or "NULL"}""",
            "INSERT INTO tasks SELECT * FROM copy",
            *(
                f"INSERT INTO dependencies SELECT workspace_id, id, 'task-{other}' FROM copy"
                for other in awaited
            ),
            """INSERT INTO ready_tasks
                (workspace_id, task_id, lane, reserved_for, set_aside, priority, due_order, position)
                SELECT workspace_id, id, 'board', '', FALSE, 0, 0, number FROM copy
                WHERE number IN (103, 105, 108, 110)""",
            "DROP TABLE copy",
        ]
    workspace = upgraded(";".join(statements))
    ready = [task["key"] for task in workspace.agent.get_my_work()["ready"]]
    assert [key for key in ready if int(key[2:]) in links] == ["T-105", "T-110"]
    [notice] = [item for item in workspace.person.get_inbox(limit=200)["items"] if "cycle" in item["text"]]
    assert notice["kind"] == "notice"
    assert notice["text"].startswith("T-106, T-107, T-108 wait for one another")

    workspace.person.update_task(
        id="T-108", dependsOn=["T-110"]
    )  # The cycle does not stand in the way of edits.
    workspace.person.update_task(id="T-106", dependsOn=[])
    workspace.person.update_task(id="T-110", status="done")
    assert workspace.person.get_task(id="T-108")["blockedBy"] == []
    workspace.person.dismiss_notice(noticeId=notice["noticeId"])


def test_an_upgrade_learns_from_the_record_what_is_a_persons(upgraded):
    """T-1 is in review, and T-2 is ready."""
    workspace = upgraded(
        """UPDATE notes SET project = NULL, task_id = NULL, author_id = (SELECT id FROM members WHERE is_owner);
           UPDATE tasks SET made_by_person = FALSE, review_minutes = 30, priority = 0;
           INSERT INTO events (workspace_id, type, actor_id, task_id, created_at, data)
           SELECT t.workspace_id, 'task.edited', m.id, t.id, 0, '{"fields":["priority","reviewMinutes"]}'
           FROM tasks t, members m WHERE t.number = 1 AND m.is_owner"""
    )
    person, agent = workspace.person, workspace.agent
    attention = person.get_inbox()["attention"]
    assert attention["minutes"] == 30 + 4 * (attention["queueSize"] - 1)
    with refused("forbidden"):
        agent.update_task(id="T-1", priority="low")
    agent.update_task(id="T-2", priority="low")
    for _ in range(10):
        agent.record_decision(text="Newer")
    assert agent.start_task(id="T-2")["decisions"][0]["text"] == "heirloom"


def test_a_database_of_an_earlier_release_still_works(file, open_board, new_database_url):
    board = open_board(new_database_url(), Clock())
    backups.restore(board, file, replace=False)  # This migrates a copy, and loads it.

    now = contents(board)
    with closing(sqlite3.connect(file)) as old:
        for table in RECORD:
            ids = [id for (id,) in old.execute(f"SELECT id FROM {table} ORDER BY id")]
            assert ids
            assert [row["id"] for row in now[table]] == ids

    workspace = Workspace(board, name="default")
    person, agent = workspace.person, workspace.agent
    review, question = person.get_inbox()["items"][:2]
    person.review_task(id=review["key"], receiptId=review["receiptId"], decision="accept")
    assert person.status(review["key"]) == "done"
    person.answer_question(questionId=question["questionId"], answer="Still here")
    assert agent.start_task(id=question["key"])["answers"][-1]["answer"] == "Still here"
    assert agent.start_task(id="T-2")["approval"]["step"] == "heirloom"
    assert agent.agent_inbox()["pending"][0]["text"] == "heirloom"
    assert len(agent.search(query="heirloom")["tasks"]) == len(now["tasks"])


def test_an_admin_command_does_not_upgrade_the_database_under_a_running_server(tmp_path):
    unpacked("0.1.0", tmp_path / "claimboard.db")
    people = ["admin", "people", "--data-dir", str(tmp_path)]
    with lock_data_dir(Settings(data_dir=tmp_path)):
        assert "Restart it on this one" in CliRunner().invoke(main, people).stderr
    assert "owner" in CliRunner().invoke(main, people).stdout
