"""A disk that is really full, and a database that has gone silent. test_cluster.py stops PostgreSQL."""

import asyncio
import os
import socket
import subprocess
from contextlib import closing, suppress
from pathlib import Path

import psutil
import pytest

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.settings import Settings
from claimboard.board.service import Board
from claimboard.board.storage import database
from claimboard.cli.client import Client
from tests.support.server import CLAIMBOARD, Server
from tests.support.waiting import eventually
from tests.support.workspace import lease_of, refused

PRIVATE_MOUNTS = ["unshare", "--map-root-user", "--mount"]


@pytest.fixture
def small_disk(tmp_path):
    """A server whose data and log are on a 24 MB file system that only it sees, and our way into that."""
    if subprocess.run(["env", *PRIVATE_MOUNTS, "mount", "-t", "tmpfs", "disk", tmp_path]).returncode:
        pytest.skip("this system does not let a process mount a file system of its own")
    disk, program = tmp_path / "disk", tmp_path / "claimboard"
    disk.mkdir()
    program.write_text(
        f"""#!/bin/sh
        exec {" ".join(PRIVATE_MOUNTS)} sh -c '
          mount -t tmpfs -o size=24m disk {disk} && export CLAIMBOARD_DATA_DIR={disk}/data &&
          {CLAIMBOARD} admin token --person owner > token && exec {CLAIMBOARD} serve 2>{disk}/log'"""
    )
    program.chmod(0o700)
    with Server(tmp_path, program=program, hold_seconds=1, sweep_seconds=1) as server:
        yield server, Path(f"/proc/{server.process.pid}/root{disk}")


def test_a_full_disk_is_retryable_and_the_server_recovers(small_disk):
    server, disk = small_disk
    with closing(Client(server.url, (server.folder / "token").read_text().strip())) as owner:
        owner.call("create_tasks", tasks=[{"title": "Before"}])
        lease = lease_of(owner.call("start_task"))
        server.caught_up()
        with (disk / "ballast").open("wb", buffering=0) as ballast, suppress(OSError):
            while True:
                ballast.write(bytes(65_536))
        assert os.statvfs(disk).f_bavail == 0

        during = {"tasks": [{"title": "During", "description": "x" * 100_000}] * 9, "idempotencyKey": "once"}
        with refused("unavailable") as refusal:
            owner.call("create_tasks", **during)
        assert "disk space" in refusal["message"]
        assert [task["title"] for task in owner.call("search")["tasks"]] == ["Before"]
        # Its children cannot even start now, and must be tried again until they can.
        temporal = server.child("start-dev")
        temporal.kill()
        server.child("runtime.background").kill()
        eventually(lambda: server.child("start-dev").pid != temporal.pid)

        (disk / "ballast").unlink()
        assert len(owner.call("create_tasks", **during)["tasks"]) == 9
        owner.call("request_input", **lease, question="Are the timers back?")
        eventually(lambda: owner.call("get_task", id="T-1")["task"]["status"] == "todo")
        server.caught_up()
        assert len(psutil.Process(server.process.pid).children()) == 2


def test_calls_do_not_each_wait_for_a_silent_database(monkeypatch, tmp_path):
    monkeypatch.setattr(database, "CONNECT_SECONDS", 2)
    monkeypatch.setattr(database, "RETRY_SECONDS", 60)
    with socket.create_server(("127.0.0.1", 0), backlog=100) as silent:
        url = f"postgresql://nobody@127.0.0.1:{silent.getsockname()[1]}/board"

        async def call_at_once(board):
            return await asyncio.gather(*(board.read(None, id) for _ in range(50)), return_exceptions=True)

        with closing(Board(Settings(data_dir=tmp_path, database_url=url))) as board:
            answers = asyncio.run(call_at_once(board))
    assert {answer.code for answer in answers if isinstance(answer, Refusal)} == {"unavailable"}
    assert 0 < sum(answer.__cause__ is not None for answer in answers) <= database.CONNECTIONS
