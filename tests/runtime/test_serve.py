import signal
import socket
import subprocess

import psutil
import pytest

from tests.support.server import CLAIMBOARD, Server, environment
from tests.support.waiting import eventually, free_port


def command(*arguments, env):
    return subprocess.run([CLAIMBOARD, *arguments], env=env, capture_output=True, text=True, timeout=90)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_it_says_where_it_is_listens_on_loopback_and_keeps_its_data_private(server):
    server.caught_up()
    assert f"{server.url}/api/mcp" in server.log
    assert f"127.0.0.1:{server.settings.temporal_port + 1000}" in server.log
    family = [
        psutil.Process(server.process.pid),
        server.child("start-dev"),
        server.child("runtime.background"),
    ]
    sockets = [one for process in family for one in process.net_connections() if one.status == "LISTEN"]
    assert {one.laddr.ip for one in sockets} == {"127.0.0.1"}
    data = server.settings.data_dir
    assert [path.name for path in (data, *data.iterdir()) if path.stat().st_mode & 0o077] == []


def test_admin_token_prints_only_a_token_while_the_server_runs(server):
    identities = []
    for _ in range(2):
        token = command(
            "admin", "token", "--person", "Owner", "--workspace", "by-hand", env=server.env
        ).stdout
        headers = {"Authorization": f"Bearer {token.removesuffix(chr(10))}"}
        identities.append(server.http.get("/api/v1/whoami", headers=headers).json())
    assert identities[0] == identities[1]
    assert (identities[0]["isOwner"], identities[0]["workspace"]) == (True, "by-hand")


def test_a_second_serve_on_the_same_data_gets_a_clear_message(server):
    done = command("serve", "--port", str(free_port()), env=server.env)
    assert (done.returncode, "already running" in done.stderr, "Traceback" in done.stderr) == (1, True, False)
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
    assert (done.returncode, said in done.stderr, "Traceback" in done.stderr) == (1, True, False)


def test_it_restarts_a_dead_child_deals_with_orphans_and_stops_whole_on_ctrl_c(tmp_path):
    with Server(tmp_path) as server:
        agent = server.workspace().agent
        key = agent.add()
        lease = agent.claim()
        server.child("runtime.background").kill()
        agent.report_progress(**lease)
        server.caught_up()

        orphans = [server.child("start-dev"), server.child("runtime.background")]
        server.stop(signal.SIGKILL)
        server.start()
        eventually(lambda: all(map(is_gone, orphans)))
        agent.complete_task(**lease, outcome="Done")
        assert agent.status(key) == "done"
        server.caught_up()

        children = psutil.Process(server.process.pid).children(recursive=True)
        assert server.stop(signal.SIGINT) == 0
        assert len(children) >= 2
        assert all(map(is_gone, children))
        assert "Traceback" not in server.log
