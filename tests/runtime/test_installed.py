"""The wheel alone, far from the checkout, holds all that the server needs."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

from tests.support.server import Server

ROOT = Path(__file__).parents[2]


def test_an_installed_wheel_serves_the_loop_and_the_pages(tmp_path):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    subprocess.run(
        [*pip, "wheel", "--no-deps", "--no-build-isolation", "--no-index", "-w", tmp_path, ROOT], check=True
    )
    prefix = tmp_path / "environment"
    venv.create(prefix, symlinks=True)
    [wheel] = tmp_path.glob("*.whl")
    subprocess.run(
        [*pip, "--python", prefix / "bin/python", "install", "--no-deps", "--no-index", wheel], check=True
    )
    # The libraries are borrowed. A path added this way does not bring the checkout's editable install along.
    [packages] = prefix.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    where = subprocess.check_output(
        [prefix / "bin/python", "-c", "import board; print(board.__file__)"], cwd=tmp_path
    )
    assert where.decode().startswith(str(prefix))

    (tmp_path / "api.py").write_text("raise SystemExit('a file in the working directory was imported')")
    with Server(tmp_path, program=prefix / "bin/claimboard") as server:
        agent = server.workspace().agent
        agent.add()
        lease = agent.claim()
        agent.complete_task(**lease, outcome="Done")
        server.caught_up()
        assert (
            server.temporal(lambda temporal: temporal.get_workflow_handle(f"claim-{lease['runId']}").result())
            == "completed"
        )
        assert server.http.get("/signin").status_code == 200
