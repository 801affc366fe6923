"""Landing on a base that is checked out in the person's own repository."""

import shutil

import pytest

from tests.support.jobs import Jobs
from tests.support.repositories import commit, git, write

FILES = {".gitignore": "*.local\n", "shared": "old\n", "theirs": "old\n", "folder/a": ""}


def snapshot(folder):
    files = {
        path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts
    }
    return files, git(folder, "status", "--porcelain", "--branch"), git(folder, "rev-parse", "HEAD")


@pytest.mark.parametrize(
    ("theirs", "ours", "stage"),
    [
        ({"shared": "edited"}, {"shared": "new"}, False),
        ({"shared": "edited"}, {"shared": "new"}, True),
        ({"shared": None}, {"shared": "new"}, False),
        ({"untracked": "mine"}, {"untracked": "new"}, False),
        ({"keys.local": "mine"}, {"keys.local": "new"}, False),
        ({"keys.local": "mine"}, {"keys.local/a": "new"}, False),
        ({"keys.local/a": "mine"}, {"keys.local": "new"}, False),
        ({"folder/keys.local": "mine"}, {"folder/a": None, "folder": "new"}, False),
    ],
)
def test_the_landing_waits_for_changes_that_it_would_touch(tmp_path, theirs, ours, stage):
    jobs = Jobs(tmp_path, FILES, verify=None)
    root, change = jobs.repository.root, jobs.change(ours | {"another": ""})
    git(root, "config", "merge.autoStash", "true")
    write(root, theirs)
    if stage:
        git(root, "add", "--all")
    before = snapshot(root)
    report = jobs.land(change)
    assert (report["outcome"], snapshot(root)) == ("checkout", before)
    assert next(iter(theirs)).split("/")[0] in report["log"]


def test_changes_elsewhere_stay_as_they_are_in_whichever_worktree_has_base(tmp_path):
    jobs = Jobs(tmp_path, FILES, verify=None)
    repository, root, linked = jobs.repository, jobs.repository.root, tmp_path / "linked"
    git(root, "config", "branch.main.mergeOptions", "--squash")
    git(root, "switch", "-qc", "feature")
    untouched = snapshot(root)
    assert jobs.land(jobs.change({"a": ""}))["outcome"] == "landed"

    git(root, "worktree", "add", "-q", linked, "main")
    write(linked, {"staged": "", "theirs": "edited", "keys.local": "mine"})
    git(linked, "add", "staged")
    assert jobs.land(jobs.change({"shared": "new"}))["tip"] == repository.tip() != repository.first
    assert git(linked, "status", "--porcelain", "--ignored") == "A  staged\n M theirs\n!! keys.local"
    assert ((linked / "shared").read_text(), snapshot(root)) == ("new", untouched)

    shutil.rmtree(linked)
    assert "git worktree prune" in jobs.land(jobs.change({"b": ""}))["log"]


@pytest.mark.parametrize("command", ["rebase --exec=false HEAD^", "revert --no-commit HEAD"])
def test_the_landing_waits_while_the_person_is_in_the_middle_of_something(tmp_path, command):
    jobs = Jobs(tmp_path, verify=None)
    tip = jobs.repository.push({"a": ""})
    git(jobs.repository.root, "-c", f"alias.begin=!git {command}; true", "begin")
    assert (jobs.land(jobs.change({"b": ""}))["outcome"], jobs.repository.tip()) == ("checkout", tip)


def test_a_branch_that_the_person_switches_to_at_the_last_moment_does_not_move(tmp_path):
    jobs = Jobs(tmp_path, verify=None)
    repository, change = jobs.repository, jobs.change({"a": ""})
    jobs.before_clearing = lambda: repository.git("switch", "-qc", "feature")
    assert jobs.land(change)["outcome"] == "again"
    assert repository.tip("feature") == repository.tip() == repository.first


@pytest.mark.parametrize("remote", [False, True], ids=["local", "remote"])
@pytest.mark.parametrize("option", ["--depth=1", "--filter=blob:none"])
def test_a_shallow_or_partial_checkout_will_do(tmp_path, remote, option):
    jobs = Jobs(tmp_path, {"a": "1"}, remote=remote, verify=None)
    repository, root = jobs.repository, tmp_path / "slim"
    repository.push({"a": "2"})
    repository.git("config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", option, f"file://{repository.origin}", root)
    jobs.restart("slim-clone", root)
    git(root, "switch", "-qc", "feature")
    change = jobs.change({}) | {"head": commit(root, {"b": ""})}
    git(root, "switch", "-q", "main")
    assert jobs.verify(change)["result"] == "skipped"
    assert jobs.land(change)["tip"] == git(repository.origin if remote else root, "rev-parse", "main")
    assert git(repository.origin if remote else root, "show", "main:b") == ""
