import asyncio
from contextlib import closing

import pytest

from claimboard.board.basics.refusals import CannotStart
from claimboard.board.basics.settings import Settings
from claimboard.board.service import Board
from claimboard.board.storage.migrate import migrate
from claimboard.runtime import backups
from tests.support.postgres import pgbouncer


@pytest.fixture
def board(postgres, tmp_path):
    with (
        pgbouncer(postgres) as new_database,
        closing(Board(Settings(data_dir=tmp_path, database_url=new_database()))) as board,
    ):
        migrate(board.database)
        yield board


def test_work_is_done_backed_up_and_restored_with_the_sessions_settings(
    board, workspace, person, agent, tmp_path
):
    key = person.add()
    backups.back_up(board.database, tmp_path / "backup.db")
    assert agent.complete_task(**agent.claim(), outcome="Done")["status"] == "done"
    backups.restore(board, tmp_path / "backup.db", replace=True)
    assert person.status(key) == "todo"
    names = "lock_timeout", "idle_in_transaction_session_timeout", "enable_seqscan", "jit"
    assert workspace.apply(lambda tx: [tx.value(f"SHOW {name}") for name in names]) == [
        "15s",
        "10s",
        "off",
        "off",
    ]


def test_a_commit_wakes_a_listener_and_a_restore_sees_that_listener(board, workspace, person, tmp_path):
    backups.back_up(board.database, tmp_path / "backup.db")

    async def listen():
        with board.wakeups.listen(workspace.id) as woken:
            async with board.wakeups.running():
                await woken.wait()  # It has connected.
                woken.clear()
                person.add()
                await woken.wait()
                with pytest.raises(CannotStart, match="is running"):
                    backups.restore(board, tmp_path / "backup.db", replace=True)

    asyncio.run(listen())
