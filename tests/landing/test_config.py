"""claimboard.toml, and the runner's clone."""

import os

import pytest

from claimboard.cli.refusals import Refused
from claimboard.cli.repository.config import Config, find_checkout, parse
from claimboard.cli.repository.git import Git, GitError
from tests.support.repositories import Repository, commit, git, toml, write


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("verify = pytest", "Invalid value"),
        ('verfy = "make"', "The nearest is verify"),
        ('verify = ["make"]', "a command in quotes"),
        ("[review]", "gitignore patterns"),
        ('copy = ["../secrets"]', "inside the repository"),
        ('base = "a..b"', "name of a branch"),
        ('remote = "--upload-pack=x"', "name or address"),
        ("timeout = true", "seconds"),
        ('land = "pull-request"', "cannot land through pull requests"),
        ("# caf\udce9", "UTF-8"),
    ],
)
def test_a_fault_names_its_line(line, words):
    with pytest.raises(Refused, match=rf"claimboard.toml, line 3: .*{words}"):
        parse(f'project = "shop"\n\n{line}\n')


def test_only_the_project_is_required():
    assert parse('\ufeffproject = "shop"') == Config("shop", "main", None, None, None, (), None, "push", 1800)
    with pytest.raises(Refused, match="project is missing"):
        parse("")


def test_review_takes_gitignore_patterns_and_always_the_file_itself():
    config = parse(toml(review=["migrations/", "*.sql", "!seed.sql", "/top", "!claimboard.toml"]))
    matching = ["claimboard.toml", "a/migrations/1.py", "x\ny/migrations/2.py", "q.sql", "top"]
    assert config.needs_review([*matching, "seed.sql", "a/top", "a/claimboard.toml"]) == matching


def test_a_checkout_is_found_from_any_folder_and_names_its_remote_by_address(tmp_path):
    repository = Repository(tmp_path, {"src/a": ""}, remote=True)
    git(repository.root, "remote", "set-url", "origin", "../remote.git")
    assert find_checkout(repository.root / "src").remote == str(repository.origin)
    assert find_checkout(tmp_path) is None
    write(repository.root, {"claimboard.toml": toml(remote="upstream")})
    with pytest.raises(Refused, match="line 2: this repository has no remote named upstream"):
        find_checkout(repository.root)


def test_git_ignores_a_hooks_variables_and_takes_no_error_for_a_no(tmp_path, monkeypatch):
    repository = Repository(tmp_path, {"src/a": ""})
    monkeypatch.setenv("GIT_DIR", os.devnull)
    assert Git(repository.root)("rev-parse", "HEAD") == repository.first
    with pytest.raises(GitError, match="not a git repository"):
        Git(repository.root / "src").holds("merge-base", "--is-ancestor", "HEAD", "HEAD")


def test_the_clone_reaches_the_remote_as_the_checkout_does(tmp_path):
    repository = Repository(tmp_path, remote=True)
    git(repository.root, "config", f"url.{tmp_path}/.insteadOf", "work/")
    git(repository.root, "config", "credential.helper", "theirs")
    git(repository.root, "remote", "set-url", "origin", "work/remote.git")
    clone = repository.clone()
    assert clone.fetch_base() == repository.first
    assert clone.git("config", "credential.helper", env=clone.access) == "theirs"
    assert clone.git("remote") == ""


def test_a_branch_that_is_taken_or_checked_out_is_left_alone(tmp_path):
    repository = Repository(tmp_path)
    repository.git("config", "receive.denyCurrentBranch", "ignore")
    clone, theirs = repository.clone(), repository.branch("claimboard/T-1-1", {"a": "1"})
    ours = clone.fetch(repository.branch("other", {"a": "2"})[:7])
    assert clone.keep(ours, "claimboard/T-1-1") == f"claimboard/T-1-1-{ours[:8]}"
    assert clone.keep(ours, "main") == f"main-{ours[:8]}"
    assert (repository.tip("claimboard/T-1-1"), repository.tip()) == (theirs, repository.first)


def test_a_lock_that_a_killed_fetch_left_is_cleared(tmp_path):
    repository = Repository(tmp_path)
    clone = repository.clone()
    clone.fetch_base()
    (lock := clone.folder / "refs/remotes/origin/main.lock").touch()
    os.utime(lock, (0, 0))
    tip = commit(repository.root, {"a": ""})
    with pytest.raises(GitError):
        clone.fetch_base()
    assert clone.fetch_base() == tip
