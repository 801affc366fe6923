"""The pool of working trees, and the processes that run in them."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from claimboard.cli.files import config_dir, state_dir, write_private
from claimboard.cli.repository import sandbox, scripts
from claimboard.cli.repository.git import GitError
from claimboard.cli.runner.lease import Stopped
from tests.support.repositories import Repository, commit, git, write
from tests.support.shell import gate
from tests.support.trees import lent, run_in, standing_lease
from tests.support.waiting import eventually

FILES = {
    ".gitignore": ".venv/\n.env\n__pycache__/\n",
    "src/price.py": "PRICE = 1\n",
    "README.md": "A shop.\n",
}
sandboxed = pytest.mark.skipif(
    bool(sandbox.warning()) and not os.environ.get("CI"), reason="bubblewrap does not work here"
)


def listing(tree):
    names = (str(each.relative_to(tree.path)) for each in tree.path.rglob("*") if not each.is_dir())
    return {name for name in names if not name.startswith(".git/")}


def test_a_tree_is_reset_but_keeps_what_is_ignored(tmp_path):
    shop = Repository(tmp_path, FILES)
    with lent(shop) as first:
        mess = """mkdir .venv new; touch .venv/kept new/file ../stray; echo 2 > src/price.py; rm README.md
            git init -q src; git init -q nested; git config alias.x y; git tag t; chmod -R a-w src new .git"""
        assert run_in(first, mess).passed
    shop.git("tag", "--annotate", "--message", "The first", "v1")
    shop.push({"later": ""})
    with lent(shop, branch="work") as second:
        assert second.path == first.path
        assert listing(second) == {*FILES, "claimboard.toml", "later", ".venv/kept"}
        assert git(second.path, "status", "--short", "--branch") == "## work"
        assert git(second.path, "for-each-ref", "--format=%(refname:short)").split() == ["main", "work", "v1"]
        assert git(second.path, "describe").startswith("v1-1-")
        assert "alias" not in git(second.path, "config", "--list")
        assert (second.path / "src").stat().st_mode & 0o200
        assert not (second.room / "stray").exists()


def test_trees_that_are_made_at_once_each_have_their_own_folder_and_slot(tmp_path):
    shop = Repository(tmp_path, FILES)

    def borrow(kind):
        with lent(shop, kind) as tree:
            holding.append(tree)
            eventually(lambda: len(holding) == 4)
            assert git(tree.path, "rev-parse", "HEAD") == shop.tip()

    holding = []
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(borrow, ["command", "command", "command", "verify"]))
    assert sorted(tree.slot for tree in holding) == [1, 2, 3, 4]
    assert {tree.home.name for tree in holding} == {"command-1", "command-2", "command-3", "verify-1"}


def test_python_never_runs_the_bytecode_of_the_last_commit(tmp_path, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    shop = Repository(tmp_path, FILES)
    within_one_second = f"cd src; touch -t 202001010000 price.py; {sys.executable} -Sc"
    for price in (2, 3):
        shop.push({"src/price.py": f"PRICE = {price}\n"})
        with lent(shop, "verify") as tree:
            assert run_in(tree, f"{within_one_second} 'import price; assert price.PRICE == {price}'").passed


def test_copies_are_fresh_masked_and_never_written_through_a_link(tmp_path):
    shop = Repository(tmp_path, FILES, copy=[".env", "keys/", "README.md", "absent"])
    write(shop.root, {".env": "DB_PASSWORD='open sesame'\n", "keys/a b*": "A", "README.md": "Uncommitted"})
    for _ in range(2):
        with lent(shop) as tree:
            assert git(tree.path, "status", "--short") == ""
            ran = run_in(tree, '. ./.env; echo "Using $DB_PASSWORD"; cat keys/*; echo Spoilt > .env')
            assert ran.log.startswith("Using [hidden]\nA")

    (elsewhere := tmp_path / "elsewhere").mkdir()
    blob = shop.git("hash-object", "-w", "--stdin", input=str(elsewhere))
    shop.git("update-index", "--add", "--cacheinfo", f"120000,{blob},keys")
    linked = shop.git("commit-tree", "-m", "Link", shop.git("write-tree"))
    shop.git("reset", "--quiet")
    with lent(shop, "verify", linked):
        assert not list(elsewhere.iterdir())


def test_submodules_follow_the_commit_and_a_branch_cannot_name_a_local_one(tmp_path):
    library = Repository(tmp_path / "library", {"lib.txt": "One"})
    shop = Repository(tmp_path / "shop", FILES)
    add = "-c", "protocol.file.allow=always", "submodule", "add", "--quiet"
    shop.git(*add, "../../library/checkout", "vendor/lib")
    commit(shop.root, {})
    with lent(shop) as tree:
        assert git(tree.path, "status", "--short") == ""
        assert git(tree.path, "submodule", "status").startswith(f" {library.tip()} vendor/lib")
        assert not run_in(
            tree, "cd vendor/lib; echo Spoilt > lib.txt; git push origin HEAD:refs/heads/x"
        ).passed

    shop.git("update-index", "--cacheinfo", f"160000,{library.push({'new.txt': 'Two'})},vendor/lib")
    commit(shop.root, {})
    with lent(shop) as tree:
        assert run_in(tree, "cat vendor/lib/*.txt").log.startswith("OneTwo")

    private = Repository(tmp_path / "private")
    shop.git(*add, private.root, "private")
    prying = commit(shop.root, {})
    shop.git("reset", "--quiet", "--hard", "HEAD~")
    with pytest.raises(GitError, match="transport 'file' not allowed"), lent(shop, "verify", prying):
        pass


def test_a_script_has_the_tree_for_its_world_and_no_token(tmp_path, monkeypatch):
    shop = Repository(tmp_path, FILES, remote=True)
    token = "cb_" + "a" * 40
    outer = {"CLAIMBOARD_TOKEN": token, "SPARE": token, "GIT_DIR": str(shop.root / ".git")}
    for name, value in (outer | {"VIRTUAL_ENV": str(shop.root / ".venv")}).items():
        monkeypatch.setenv(name, value)
    with lent(shop, "verify") as tree:
        ran = run_in(tree, "env > env; git config --global core.excludesFile x; git push; exit 3")
        given = dict(line.partition("=")[::2] for line in (tree.path / "env").read_text().splitlines())
        assert not given.keys() & outer
        assert (given["VIRTUAL_ENV"], given["CLAIMBOARD_SLOT"]) == (str(tree.path / ".venv"), "1")
        assert not ran.passed
        assert "No configured push destination" in ran.log
        assert "It exited with code 3." in ran.log
        assert not (tmp_path / "home/.gitconfig").exists()
        assert "past its time limit" in run_in(tree, "sleep 600", timeout=0.01).log


def test_a_stopped_script_has_time_to_clean_up_and_gives_no_verdict(tmp_path):
    shop = Repository(tmp_path, FILES)
    with lent(shop, "verify") as tree, standing_lease() as lease, ThreadPoolExecutor(1) as pool:
        line = f"(trap 'sleep 0.2; touch cleaned; exit' TERM; touch began; {gate()}) & wait"
        running = pool.submit(scripts.run, tree, line, 60, lease)
        eventually((tree.path / "began").exists)
        lease.stop("cancelled")
        with pytest.raises(Stopped, match="cancelled"):
            running.result()
        assert (tree.path / "cleaned").exists()


@sandboxed
def test_the_sandbox_hides_secrets_and_other_trees_and_spares_the_checkout(tmp_path, home, monkeypatch):
    shop = Repository(tmp_path, FILES)
    monkeypatch.setenv("CLAIMBOARD_TOKEN", "the-runners-own")
    monkeypatch.setenv("CLAIMBOARD_DATA_DIR", str(tmp_path / "data"))
    secrets = [config_dir() / "logins.json", state_dir() / "result", tmp_path / "data/board.db"]
    for file in [*secrets, home / "notes", home / ".gitconfig"]:
        write_private(file, "")
    with lent(shop, "verify") as other, lent(shop) as tree:
        hidden = [*secrets, other.path, tree.index]
        read_only = [shop.root / "README.md", shop.root / ".git/config", tree.clone.folder / "config"]
        looking = f"""for each in {" ".join(map(str, hidden))}; do test -e $each && echo Saw $each; done
            for each in {" ".join(map(str, read_only))} ~/.gitconfig; do test -w $each && echo Wrote $each; done
            grep -l the-runners-own /proc/*/environ; echo Mine >> ~/notes; bwrap --dev-bind / / echo Nested"""
        assert run_in(tree, looking).log == "Nested"
    assert (home / "notes").read_text() == "Mine\n"


def test_without_a_sandbox_a_run_says_so(tmp_path, monkeypatch):
    write(tmp_path, {"bin/bwrap": "#!/bin/sh\necho No namespaces >&2; exit 1\n"})
    (tmp_path / "bin/bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    with lent(Repository(tmp_path), "verify") as tree:
        ran = run_in(tree, "cat README.md")
    assert ran.passed
    assert ran.log.startswith("A shop.\nThere is no sandbox (bubblewrap fails: No namespaces)")
