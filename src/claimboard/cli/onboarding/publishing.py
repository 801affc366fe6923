"""Putting `claimboard.toml` on base, in a commit that holds and brings along nothing else of the person's."""

import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from claimboard.cli.onboarding.reaching import explaining
from claimboard.cli.repository import own_base
from claimboard.cli.repository.clone import Clone
from claimboard.cli.repository.config import FILE
from claimboard.cli.repository.git import Git, GitError

MESSAGE = "Set up Claimboard"


def commit_on(clone: Clone, tip: str, text: str) -> str:
    """Made in the runner's clone, where the person's index and unpushed commits cannot get into it."""
    blob = clone.git("hash-object", "-w", "--stdin", input=text)
    with tempfile.TemporaryDirectory() as folder:
        git = Git(clone.folder, {"GIT_INDEX_FILE": f"{folder}/index"})
        git("read-tree", tip)
        git("update-index", "--add", "--cacheinfo", f"100644,{blob},{FILE}")
        tree = git("write-tree")
    return clone.git("commit-tree", "-p", tip, "-m", MESSAGE, tree, env=_person(clone.checkout.root))


def publish(clone: Clone, tip: str, text: str) -> None:
    """The checkout has this text already."""
    checkout = clone.checkout
    hint = f"Get {FILE} onto {checkout.base} as you would any change. Runners need leave to push there too."
    with explaining(f"{FILE} is not on {checkout.base}.", hint):
        made = commit_on(clone, tip, text)
        stage(checkout.root)
        _push(clone, made) if checkout.remote else _move_own_base(clone, tip, made)
    if checkout.remote:
        with suppress(GitError):  # Runners have what they need, and the person's next pull does the rest.
            _follow(clone, tip, made)


def stage(root: Path) -> None:
    """Git refuses to switch or fast-forward over an untracked file, though not over the same one in the index."""
    Git(root)("add", "--force", "--", FILE)


def is_staged(root: Path) -> bool:
    return not Git(root).holds("diff", "--cached", "--quiet", "--", FILE)


def _follow(clone: Clone, tip: str, made: str) -> None:
    """Gives the person's own base the file too, unless it is behind, since that would be a pull."""
    checkout, git = clone.checkout, Git(clone.checkout.root)
    own = f"refs/heads/{checkout.base}"
    if git("rev-parse", "--verify", own) == tip:
        _move_own_base(Clone(replace(checkout, remote=None, push_remote=None), clone.folder), tip, made)
    elif git("symbolic-ref", "HEAD") == own and _is_ahead(clone, git("rev-parse", own), tip):
        # The same change on both sides merges cleanly, and a rebase drops it.
        git("commit", "--quiet", "--only", "-m", MESSAGE, "--", FILE, env=_person(checkout.root))
    if followed := git("config", "--default", "", f"branch.{checkout.base}.remote"):
        # Or `git status` would call the commit unpushed.
        git("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", followed, checkout.base)


def _is_ahead(clone: Clone, own: str, tip: str) -> bool:
    return not (clone.has(own) and clone.git.holds("merge-base", "--is-ancestor", own, tip))


def _move_own_base(clone: Clone, tip: str, made: str) -> None:
    try:
        if folder := own_base.checked_out_in(clone):
            own_base.prepare(clone, folder, tip, made)
            if not own_base.fast_forward(clone, folder, tip, made):
                raise GitError(f"{clone.checkout.base} has moved meanwhile.")
        else:
            _push(clone, made)
    except own_base.InTheWay as trouble:
        raise GitError(str(trouble)) from None


def _push(clone: Clone, made: str) -> None:
    if (pushed := clone.push({clone.checkout.base: made})).refused:
        raise GitError(pushed.words)


def _person(root: Path) -> dict[str, str]:
    """The variables that make a commit theirs, as far as they have told git who they are."""
    known = {field: Git(root)("config", "--default", "", f"user.{field}") for field in ("name", "email")}
    return {
        f"GIT_{role}_{field.upper()}": value
        for role in ("AUTHOR", "COMMITTER")
        for field, value in known.items()
        if value
    }
