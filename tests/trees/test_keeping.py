"""Whatever a command does to its tree, its work reaches the remote."""

import subprocess
from dataclasses import asdict

import pytest

from claimboard.cli.repository import sandbox, starting, turns
from claimboard.cli.repository.git import GitError
from claimboard.cli.repository.keeping import Began
from claimboard.cli.repository.trees import Trees
from claimboard.cli.runner.results import Spool
from tests.support.repositories import Repository, commit, git, write
from tests.support.trees import lent

FILES = {".gitignore": "build/\n.env\n", "src/a": "a\n", "b": "b\n"}
BRANCH, OWNER = "claimboard/T-1-1", ["http://board", "agent"]
SECRET = "PASSWORD=open-sesame\n"
HELPERS = 'save() { git add -A; git commit -qm "${1:-Save}"; }; work() { echo ${1:-work} > ${2:-src/a}; }'
CONFLICT = "git checkout -qb other; work theirs; work more new; save; git checkout -q -; work ours; save"


@pytest.fixture
def shop(tmp_path):
    shop = Repository(tmp_path, FILES, remote=True, copy=[".env"])
    write(shop.root, {".env": SECRET})
    return shop


def sh(tree, script):
    """With no keeper, which is quicker."""
    environment = sandbox.environment(tree, {"PATH": "/usr/bin:/bin"})
    subprocess.run(["sh", "-ec", f"{HELPERS}; {script}"], cwd=tree.path, env=environment, check=True)


def begin(shop, tree, setup=None):
    if setup:
        sh(tree, setup)
    began = Began.now(tree, BRANCH, shop.tip(), shop.tip(), after_setup=bool(setup))
    tree.unkept = {
        "turnId": "turn_1",
        "owner": OWNER,
        "isTask": True,
        "subject": "T-1",
        "began": asdict(began),
    }


def take_turn(shop, script, setup=None):
    with lent(shop, branch=BRANCH, others={"main": shop.tip()}) as tree:
        begin(shop, tree, setup)
        sh(tree, script)
        return turns.keep(tree, {"turnId": "turn_1", "ending": "finished", "output": "Done"})


def changes(shop, branch):
    """What would land, by path. None is a deletion."""
    fields = shop.git("diff", "-z", "--name-status", "--no-renames", "main", branch).split("\0")[:-1]
    return {
        path: None if status == "D" else shop.read(path, branch)
        for status, path in zip(fields[::2], fields[1::2], strict=True)
    }


def set_aside(shop):
    return [changes(shop, name) for name in shop.branches() if "-aside-" in name]


WORK = {"src/a": "work"}
CARELESS = {
    "commits nothing": ("work; rm b; mkdir build; touch build/x", WORK | {"b": None}, []),
    "commits a part": ("work; save; work more new", WORK | {"new": "more"}, []),
    "switches branch": ("git checkout -qb mine; work; save", WORK, []),
    "commits to main": ("git checkout -q main; work; save", WORK, []),
    "goes back to main": ("git checkout -qb mine; work; save; git checkout -q main", WORK, []),
    "leaves a branch": ("work 1 b; save; git checkout -q main; work", WORK, [{"b": "1"}]),
    "detaches": ("git checkout -q --detach; work; save", WORK, []),
    "leaves a detached commit": (
        "git checkout -q --detach; work 1 b; save; git checkout -q main; work",
        WORK,
        [{"b": "1"}],
    ),
    "stashes": (
        "work 1 b; git stash -q; work 2 new; git stash -qa; work",
        WORK,
        [{"b": "1"}, {"new": "2"}],
    ),
    "resets": ("work 1 b; save; git reset -q --hard HEAD~; work; save; git reset -q HEAD~", WORK, []),
    "leaves a merge": (f"{CONFLICT}; git merge -q other || work", WORK | {"new": "more"}, []),
    "leaves a rebase": (
        f"{CONFLICT}; work last b; save; git rebase -q other || work",
        WORK | {"new": "more"},
        [{"src/a": "ours", "b": "last"}],
    ),
    "leaves locks": (f"work; save; cd .git; touch index.lock HEAD.lock refs/heads/{BRANCH}.lock", WORK, []),
    "spoils its settings": ("work; save; echo '[' > .git/config; echo x > .git/index", WORK, []),
    "spoils its objects": ("work; save; for each in .git/objects/??/*; do rm -f $each; done", WORK, []),
    "nests repositories": (
        "git init -q one; git init -q one/two; git init -q src; work; cd one/two; work 1 x; save",
        WORK | {"one/two/x": "1"},
        [],
    ),
    "adds working trees": (
        "git worktree add -q in; git worktree add -q ../out; work; work 1 in/b; work 2 ../out/b",
        WORK,
        [{"b": "1"}, {"b": "2"}],
    ),
    "removes .git": ("work; save; rm -rf .git", WORK, []),
    "begins a new history": ("rm -rf .git; git init -q; work; save", WORK, [WORK]),
    "removes the tree": ('rm -rf "$PWD"', None, []),
    "empties the tree": ("work; save; rm -r *", WORK, []),
    "links the tree elsewhere": ('cd ..; rm -rf checkout; ln -s "$(pwd)/../../../checkout" .', None, []),
    "takes away access": (
        'work; mkdir d; work 1 d/x; chmod 0 d/x d src .git . "${PWD%/*}"',
        WORK | {"d/x": "1"},
        [],
    ),
    "uses odd names": (
        """for name in -rf ':(glob)*' "$(printf 'a\\nb')" "$(printf '\\377')" .GIT; do echo 1 > "./$name"; done
        rm b; mkfifo b pipe""",
        dict.fromkeys(["-rf", ":(glob)*", "a\nb", "\udcff", "_.GIT"], "1") | {"b": None},
        [],
    ),
    "forces an ignored file in": ("mkdir build; work 1 build/x; git add -f build/x", {"build/x": "1"}, []),
    "hides files from git": (
        "echo new > .git/info/exclude; work 1 new; git update-index --assume-unchanged src/a; work",
        WORK | {"new": "1"},
        [],
    ),
    "checks out a part": ("git sparse-checkout set nothing; work 1 b", {"b": "1"}, []),
    "forces a copy in": ("git add -f .env; work; save; git rm -q .env; save", WORK, []),
    "stops ignoring a copy": (
        "work; cp .env env.bak; echo X >> .env; work build/ .gitignore",
        WORK | {".gitignore": "build/"},
        [],
    ),
    "does nothing": ("true", None, []),
}


@pytest.mark.parametrize("mess", CARELESS)
def test_work_is_kept_from_a_command_that(shop, mess):
    script, work, aside = CARELESS[mess]
    result = take_turn(shop, script)
    assert result["work"] == (work and {"branch": BRANCH, "head": shop.tip(BRANCH)})
    assert not work or changes(shop, BRANCH) == work
    assert sorted(set_aside(shop), key=str) == aside
    assert all(name in result["output"] for name in shop.branches() if "-aside-" in name)
    assert "sesame" not in shop.git("log", "--all", "--patch", "--text")
    assert git(shop.root, "status", "--short") == ""

    with lent(shop, branch=BRANCH) as tree:
        assert tree.home.name == "command-1"
        assert git(tree.path, "status", "--short") == ""


def test_a_commands_own_commits_stay_and_what_setup_wrote_is_left_out(shop):
    setup = "work 1 made; work 1 wanted; work 1 edited; work 1 b"
    take_turn(shop, "work; git add wanted src; git commit -qm Mine; work 2 edited", setup)
    assert changes(shop, BRANCH) == WORK | {"wanted": "1", "edited": "2"}
    assert shop.git("log", "-1", "--format=%s", f"{BRANCH}~") == "Mine"
    assert take_turn(shop, "true", setup)["work"] is None


def test_a_commands_git_settings_never_run_in_the_runner(shop, tmp_path):
    trap = f"touch {tmp_path}/ran"
    script = f"""work; save; work more new; mkdir -p .git/hooks; echo '* filter=x' > .gitattributes
        for hook in pre-push pre-commit post-checkout reference-transaction post-index-change; do
            printf '#!/bin/sh\\n{trap}' > .git/hooks/$hook; chmod +x .git/hooks/$hook; done
        for key in core.fsmonitor filter.x.clean uploadpack.packObjectsHook; do
            git config $key '{trap}'; git config --global $key '{trap}'; done
        mkdir .git/refs/replace; git rev-parse main > .git/refs/replace/$(git rev-parse HEAD)"""
    take_turn(shop, script)
    assert changes(shop, BRANCH).keys() == {"src/a", "new", ".gitattributes"}
    with lent(shop, "verify", shop.tip(BRANCH)) as tree:
        assert (tree.path / "src/a").read_text() == "work\n"
    assert not (tmp_path / "ran").exists()


def test_a_submodule_may_move_to_a_published_commit_and_edits_in_it_are_set_aside(shop, tmp_path):
    library = Repository(tmp_path / "library", {"lib": "1"})
    git(shop.root, "-c", "protocol.file.allow=always", "submodule", "add", "--quiet", library.root, "vendor")
    commit(shop.root, {})
    git(shop.root, "push", "--quiet", "origin", "main")
    assert take_turn(shop, "true", "true")["work"] is None

    newer = library.push({"lib": "2"})
    take_turn(shop, "cd vendor; git fetch -q; git checkout -q origin/main")
    assert (shop.git("rev-parse", f"{BRANCH}:vendor"), set_aside(shop)) == (newer, [])

    result = take_turn(shop, "work; (cd vendor; work 3 lib; save; work 4 more); save")
    assert changes(shop, result["work"]["branch"]) == WORK
    [aside] = [name for name in shop.branches() if "-aside-" in name]
    assert (shop.read("lib", aside), shop.read("more", aside)) == ("3", "4")
    assert "inside the submodule vendor cannot land" in result["output"]


def test_a_tree_is_lent_to_nobody_until_its_work_is_on_the_remote(shop):
    write(shop.origin, {"hooks/pre-receive": "#!/bin/sh\necho Not today; exit 1\n"})
    (shop.origin / "hooks/pre-receive").chmod(0o755)
    with pytest.raises(GitError, match="Not today"):
        take_turn(shop, "work")
    with lent(shop) as other:
        assert other.home.name == "command-2"
    spool = Spool(*OWNER)
    assert not list(spool.folder.iterdir())

    (shop.origin / "hooks/pre-receive").unlink()
    taken = shop.branch(BRANCH, {"theirs": ""})
    trees = Trees(shop.clone())
    [report] = [turns.keep(tree) for tree in trees.abandoned()]
    assert (report["output"], changes(shop, report["work"]["branch"])) == ("Done", WORK)
    assert shop.tip(BRANCH) == taken
    assert spool.file("turn_1", "result").exists()
    assert not list(trees.abandoned())


def test_base_is_merged_in_when_that_is_clean_or_the_task_needs_it(shop):
    def start(feedback=None, landed=None):
        claim = {"task": {"key": "T-1"}, "attempt": 2, "feedback": feedback and {"kind": feedback}}
        claim["dependencies"] = [{"landedAs": landed}]
        return starting.for_task(clone, claim, {"branch": BRANCH, "head": head}, clone.fetch_base())

    clone, head = shop.clone(), shop.branch(BRANCH, {"src/a": "ours\n"})
    shop.branch(f"{BRANCH}-aside-1", {"b": ""})
    assert (start().commit, list(start().asides)) == (head, [f"{BRANCH}-aside-1"])
    tip = shop.push({"b": "theirs\n"})
    assert clone.git("rev-parse", f"{start().commit}^@").split() == [head, tip]

    tip = shop.push({"src/a": "theirs\n"})
    assert (start("verify").commit, start("verify").conflicts) == (head, [])
    assert start(landed=tip).conflicts == start("conflict").conflicts == ["src/a"]
    head = start("landing").commit
    assert "<<<<<<<" in clone.git("show", f"{head}:src/a")
    assert (start().commit, start().conflicts) == (head, ["src/a"])

    head = "0123456789" * 4
    assert (start().commit, "starts afresh" in start().remarks[0]) == (tip, True)
