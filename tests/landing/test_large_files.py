"""Git LFS, whose hooks the runner does not run."""

import os
import shutil

import pytest

from claimboard.cli.repository.trees import Trees
from tests.support.jobs import Jobs
from tests.support.repositories import git, write

pytestmark = pytest.mark.skipif(
    not shutil.which("git-lfs") and not os.environ.get("CI"), reason="git-lfs is not installed"
)


@pytest.mark.parametrize("remote", [False, True], ids=["local", "remote"])
def test_a_large_file_is_verified_and_landed_with_its_content(tmp_path, remote):
    rules = {".gitattributes": "*.bin filter=lfs diff=lfs merge=lfs -text\n"}
    jobs = Jobs(tmp_path, rules, remote=remote, verify="grep -q weights model.bin")
    repository, clone, change = jobs.repository, jobs.clone, jobs.change({})
    git(repository.root, "lfs", "install", "--local")
    tip = clone.fetch_base()
    with Trees(clone).lend("command", tip, clone.config_at(tip)) as tree:
        write(tree.path, {"model.bin": "weights"})
        tree.add_all()
        change["head"] = tree.git("commit-tree", "-p", tip, "-m", "Work", tree.git("write-tree"))
    change["branch"] = clone.keep(change["head"], change["branch"])
    if remote:
        git(elsewhere := repository.another_checkout(), "lfs", "install", "--local")
        jobs.restart("elsewhere-clone", elsewhere)

    report = jobs.verify(change)
    assert (report["result"], report["files"][0]["binary"]) == ("passed", True), report["log"]
    assert jobs.land(change)["outcome"] == "landed"
    assert repository.read("model.bin").startswith("version https://git-lfs")
    assert remote or (repository.root / "model.bin").read_text() == "weights"
