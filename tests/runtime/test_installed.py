"""The wheel alone, far from the checkout, holds all that the server needs."""

import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import version
from zipfile import ZipFile

from tests.support import ROOT
from tests.support.server import Server
from tests.support.workflows import Workflow


def without_links(copy):
    """What a build needs, as a zip of the repository has it: each link is a plain file."""
    for folder in ("src", "activities", "api", "workflows"):
        shutil.copytree(ROOT / folder, copy / folder, symlinks=True)
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / file, copy)
    for link in [path for path in (copy / "src/claimboard").iterdir() if path.is_symlink()]:
        link.unlink()
        link.touch()
    return copy


def test_an_installed_wheel_serves_the_loop_and_the_pages(tmp_path, monkeypatch):
    pip = [sys.executable, "-m", "pip", "--quiet", "--disable-pip-version-check"]
    offline = ["--no-deps", "--no-index"]
    source = without_links(tmp_path / "source")
    subprocess.run([*pip, "wheel", *offline, "--no-build-isolation", "-w", tmp_path, source], check=True)
    prefix = tmp_path / "environment"
    python = prefix / "bin/python"
    venv.create(prefix, symlinks=True)
    [wheel] = tmp_path.glob("*.whl")
    with ZipFile(wheel) as archive:
        installed = {name.partition("/")[0] for name in archive.namelist()}
    assert installed == {"claimboard", f"claimboard-{version('claimboard')}.dist-info"}
    subprocess.run([*pip, "--python", python, "install", *offline, wheel], check=True)
    # The libraries are borrowed. A path added this way does not bring the checkout's editable install along.
    [packages] = prefix.glob("lib/*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    find = "import claimboard.api; print(claimboard.api.__file__)"
    assert subprocess.check_output([python, "-c", find], cwd=tmp_path).decode().startswith(str(prefix))

    for name in ("activities", "api", "board", "cli", "runtime", "worker", "workflows"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('a file of the project was imported')")
    monkeypatch.setenv("PYTHONPATH", ".")
    with Server(tmp_path, program=prefix / "bin/claimboard") as server:
        agent = server.workspace().agent
        agent.add()
        lease = agent.claim()
        agent.complete_task(**lease, outcome="Done")
        assert Workflow(server, "claim", lease["runId"]).result() == "completed"
        assert server.http.get("/signin").status_code == 200
