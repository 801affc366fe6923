import signal
import socket
import subprocess

import psutil
import pytest

from claimboard.runtime.temporal import binary
from tests.support.ports import free_port
from tests.support.server import CLAIMBOARD, Server, environment
from tests.support.shell import has_ended
from tests.support.waiting import eventually


def command(*arguments, env):
    return subprocess.run([CLAIMBOARD, *arguments], env=env, capture_output=True, text=True, timeout=90)


def assert_refused(done, said):
    assert done.returncode == 1
    assert said in done.stderr
    assert "Traceback" not in done.stderr


def children_of(server):
    return [server.child("start-dev"), server.child("runtime.background")]


def test_it_says_where_it_is_listens_on_loopback_and_keeps_its_data_private(server):
    server.caught_up()
    assert f"{server.url}/api/mcp" in server.log
    assert f"127.0.0.1:{server.settings.temporal_port + 1000}" in server.log
    family = [psutil.Process(server.process.pid), *children_of(server)]
    sockets = [one for process in family for one in process.net_connections() if one.status == "LISTEN"]
    assert {one.laddr.ip for one in sockets} == {"127.0.0.1"}
    data = server.settings.data_dir
    assert [path.name for path in (data, *data.iterdir()) if path.stat().st_mode & 0o077] == []


def test_admin_token_prints_only_a_token_while_the_server_runs(server):
    identities = []
    for _ in range(2):
        printed = command("admin", "token", "--person", "Owner", "--workspace", "by-hand", env=server.env)
        [token] = printed.stdout.splitlines()
        headers = {"Authorization": f"Bearer {token}"}
        identities.append(server.http.get("/api/v1/whoami", headers=headers).json())
    assert identities[0] == identities[1]
    assert (identities[0]["isOwner"], identities[0]["workspace"]) == (True, "by-hand")


def test_a_second_serve_on_the_same_data_gets_a_clear_message(server):
    done = command("serve", "--port", str(free_port()), env=server.env)
    assert_refused(done, "already running")
    assert server.readiness()


@pytest.mark.parametrize(
    ("setting", "said"),
    [("port", "--port"), ("temporal_port", "CLAIMBOARD_TEMPORAL_PORT"), ("database_url", "DATABASE_URL")],
)
def test_a_busy_port_or_a_bad_setting_gets_a_clear_message(tmp_path, setting, said):
    port = free_port()
    with socket.create_server(("127.0.0.1", port)):
        settings = {"data_dir": tmp_path, "port": free_port(), "temporal_port": free_port(), setting: port}
        done = command("serve", env=environment(**settings))
    assert_refused(done, said)


def test_it_restarts_a_dead_child_deals_with_orphans_and_stops_whole_on_ctrl_c(tmp_path):
    with Server(tmp_path) as server:
        agent = server.workspace().agent
        key = agent.add()
        lease = agent.claim()
        server.child("runtime.background").kill()
        agent.report_progress(**lease)
        server.caught_up()

        orphans = children_of(server)
        server.stop(signal.SIGKILL)
        server.start()
        eventually(lambda: all(has_ended(orphan.pid) for orphan in orphans))
        agent.complete_task(**lease, outcome="Done")
        assert agent.status(key) == "done"
        server.caught_up()

        children = psutil.Process(server.process.pid).children(recursive=True)
        assert server.stop(signal.SIGINT) == 0
        assert len(children) >= 2
        assert all(has_ended(child.pid) for child in children)
        assert "Traceback" not in server.log


@pytest.mark.parametrize(
    ("says", "is_taken"),
    [
        ("temporal version 1.8.2 (Server 1.31.2, UI 2.50.1)", True),
        ("temporal version 0.0.0-DEV (Server 1.31.0, UI 2.49.1)", True),
        ("temporal version 1.1.2 (Server 1.25.2, UI 2.32.0)", False),
        ("Another program of that name", False),
    ],
)
def test_only_a_recent_temporal_on_the_path_is_taken(tmp_path, monkeypatch, says, is_taken):
    program = tmp_path / "temporal"
    program.write_text(f"#!/bin/sh\necho '{says}'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (binary.find_or_install() == program) == is_taken
