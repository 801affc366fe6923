import json
import os
import pty
import subprocess
from contextlib import suppress

import pytest

from tests.support.server import CLAIMBOARD, environment
from tests.support.waiting import eventually


@pytest.fixture
def run(server):
    def claimboard(member, *arguments, **options):
        env = environment(url=server.url, token=member.token) | {"TERM": "xterm"}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        return subprocess.run([CLAIMBOARD, *arguments], env=env, timeout=120, **options)

    return claimboard


def post(server, member, content):
    return server.http.stream(
        "POST", "/api/v1/import", content=content, headers={"Authorization": f"Bearer {member.token}"}
    )


def test_import_shows_progress_and_a_report(live, run, tmp_path):
    (file := tmp_path / "plan.md").write_text("# Plan\n- [ ] One\n  - [x] Two\n")
    screen, terminal = pty.openpty()
    done = run(live.person, "import", file, "--project", "p", stderr=terminal)
    os.close(terminal)
    shown = b""
    with os.fdopen(screen, "rb", buffering=0) as output, suppress(OSError):
        while chunk := output.read(4096):
            shown += chunk
    assert b"Importing" in shown
    assert done.stdout.decode().splitlines() == [
        "Imported 2 tasks (list): T-1 to T-2",
        "  todo 1, done 1",
        "  subtasks 1, dependencies 0",
        "",
        "Skipped 1: A heading is not a task",
        "  line 1: Plan",
    ]
    assert len(live.person.search(project="p")["tasks"]) == 2


def test_export_pipes_into_import(server, live, run):
    live.agent.claim(live.person.add("Café"))
    copy = server.workspace()
    imported = run(copy.person, "import", "-", "--json", input=run(live.person, "export").stdout)
    assert json.loads(imported.stdout)["statuses"] == {"doing": 1}
    record = copy.person.get_task(id="T-1")
    assert record["task"]["title"] == "Café"
    server.caught_up()
    workflow = f"claim-{record['runs'][0]['runId']}"
    assert server.temporal(lambda client: client.get_workflow_handle(workflow).describe()).close_time is None


def test_a_large_bad_file_is_refused_with_its_line(live, run):
    text = (json.dumps({"title": "A", "notes": "x" * 90_000}) + "\n") * 50 + "{broken"
    done = run(live.person, "import", "-", input=text.encode())
    assert (done.returncode, done.stdout) == (2, b"")
    assert b"line 51" in done.stderr
    assert live.person.search()["tasks"] == []


def test_agents_neither_import_nor_export(server, live, run):
    done = run(live.agent, "export")
    assert (done.returncode, done.stdout) == (4, b"")
    with post(server, live.agent, "- A") as response:
        assert response.status_code == 403


def test_the_server_finishes_an_import_whose_client_has_gone(server, live):
    with post(server, live.person, "".join(f"- Task {n}\n" for n in range(2000))) as response:
        assert json.loads(next(response.iter_lines())) == {"done": 1, "total": 10}
    eventually(lambda: live.person.get_board_state()["counts"]["todo"] == 2000)
