import itertools
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from click.testing import CliRunner

from claimboard.board.storage.wakeups import CHANNEL
from claimboard.cli.main import main
from claimboard.runtime.serve import lock_data_dir
from tests.operations.everything import contents, fill, fill_empty_tables
from tests.support.workspace import Workspace, lease_of


def admin(board, *arguments, fails_with=None):
    env = {"CLAIMBOARD_DATABASE_URL": board.settings.database_url}
    command = ["admin", *map(str, arguments), "--data-dir", board.settings.data_dir]
    done = CliRunner().invoke(main, command, env=env)
    assert done.exit_code == (1 if fails_with else 0), done.output or done.exception
    assert (fails_with or "") in done.output
    return done.output


@pytest.mark.parametrize(("source", "target"), list(itertools.product(["sqlite", "postgresql"], repeat=2)))
def test_every_table_moves_between_the_databases(open_board, postgres, tmp_path, source, target):
    old = open_board(postgres.new_database(migrated=True) if source == "postgresql" else None)
    new = open_board(postgres.new_database(migrated=True) if target == "postgresql" else None)
    workspace = Workspace(old)
    held = fill(workspace, "crème")
    fill_empty_tables(workspace)
    admin(old, "backup", tmp_path / "backup")
    assert (tmp_path / "backup").stat().st_mode & 0o077 == 0
    admin(new, "restore", tmp_path / "backup")

    before, after = contents(old), contents(new)
    assert all(before.values())
    told = {entry["subject_id"] for entry in after.pop("outbox") if entry["step"] == "restore"}
    assert {held["runId"], held["threadId"]} <= told
    del before["outbox"]
    # The step may have been taken since the backup.
    assert after == before | {"approvals": [approval | {"begun": True} for approval in before["approvals"]]}
    # Tokens, leases, the full-text index and the counters of ids all carry on.
    agent = workspace.agent.caller
    new.perform(agent, "report_progress", lease_of(held) | {"note": "Back"})
    new.perform(agent, "create_tasks", {"tasks": [{"title": "More crème"}]})
    assert len(new.perform(agent, "search", {"query": "creme"}).tasks) == len(before["tasks"]) + 1


def test_a_backup_under_writes_is_of_one_moment(open_board, new_database_url, tmp_path):
    workspace, stop = Workspace(open_board(new_database_url(migrated=True))), threading.Event()

    def write():
        while not stop.is_set():
            workspace.person.add()

    workspace.person.add()
    with ThreadPoolExecutor() as threads:
        writing = threads.submit(write)
        try:
            admin(workspace.board, "backup", tmp_path / "backup")
        finally:
            stop.set()
    writing.result()
    with closing(sqlite3.connect(tmp_path / "backup")) as backup:
        tasks, counted, logged, indexed = backup.execute(
            """SELECT (SELECT count(*) FROM tasks), (SELECT sum(total) FROM task_counts),
               (SELECT count(*) FROM events WHERE type = 'task.created'),
               (SELECT count(*) FROM search_entries) + (SELECT count(*) FROM index_jobs WHERE step = 'fields')"""
        ).fetchone()
    assert 0 < tasks == counted == logged == indexed


def test_a_restore_loses_nothing_that_was_there(open_board, new_database_url, tmp_path):
    board, backup = open_board(new_database_url(migrated=True)), tmp_path / "backup"
    workspace = Workspace(board)
    workspace.person.add("Older")
    admin(board, "backup", backup)
    workspace.person.add("Newer")
    newer = contents(board)

    admin(board, "backup", backup, fails_with="overwrites nothing")
    admin(board, "restore", backup, fails_with="--replace")
    (tmp_path / "cut").write_bytes(backup.read_bytes()[:100_000])
    (tmp_path / "empty").touch()
    for file, why in [
        (__file__, "not a database"),
        (tmp_path / "cut", "malformed"),
        (tmp_path / "empty", "not a backup"),
    ]:
        admin(board, "restore", file, "--replace", fails_with=why)
    serving = lock_data_dir(board.settings)
    with board.database.cursor() as listener:
        if not board.database.file:
            listener.execute(f"LISTEN {CHANNEL}")
        admin(board, "restore", backup, "--replace", fails_with="running")
    serving.release()
    assert contents(board) == newer

    saved = admin(board, "restore", backup, "--replace").split()[-1].rstrip(".")
    assert [task["title"] for task in workspace.person.search()["tasks"]] == ["Older"]
    admin(board, "restore", saved, "--replace")
    assert contents(board) == newer


def test_a_backup_of_the_wrong_place_is_refused(open_board, tmp_path):
    admin(open_board(), "backup", tmp_path / "backup", fails_with="There is no board")
    assert not (tmp_path / "backup").exists()
