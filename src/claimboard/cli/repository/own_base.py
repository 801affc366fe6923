"""Moving base while it is checked out in the person's own repository, and never at the cost of their changes."""

import time
from pathlib import Path

from claimboard.cli.repository.clone import Clone
from claimboard.cli.repository.diffs import readable
from claimboard.cli.repository.git import Git
from claimboard.cli.repository.merging import changed_paths

UNDER_WAY = {
    "MERGE_HEAD": "a merge",
    "CHERRY_PICK_HEAD": "a cherry-pick",
    "REVERT_HEAD": "a revert",
    "sequencer": "a cherry-pick or a revert",
    "rebase-apply": "git am",
}
LOCK_PAUSES = (0.1, 0.4, 1)  # An editor's `git status` holds the index for a moment.


class InTheWay(Exception):
    """The message says what the person has to do."""


def checked_out_in(clone: Clone) -> Path | None:
    """The person's working tree that is on base, if one is."""
    if clone.checkout.remote:
        return None
    folders = []
    for record in Git(clone.checkout.root)("worktree", "list", "--porcelain", "-z").split("\0\0"):
        first, *facts = record.split("\0")
        if f"branch refs/heads/{clone.checkout.base}" in facts:
            folders.append(Path(first.removeprefix("worktree ")))
    if len(folders) > 1:
        raise InTheWay(f"{clone.checkout.base} is checked out twice, in {folders[0]} and {folders[1]}.")
    if folders and not folders[0].exists():
        gone = f"{clone.checkout.base} is checked out in {folders[0]}, which is gone."
        raise InTheWay(f"{gone} `git worktree prune` makes git forget it.")
    if folders and not (folders[0] / ".git").exists():
        return clone.checkout.root  # Where the repository is kept apart from its files, git names the former.
    return folders[0] if folders else None


def prepare(clone: Clone, folder: Path, tip: str, result: str) -> None:
    """Does the slow part, and the checks that git leaves out. Nothing that the person sees is changed."""
    git = Git(folder)
    own = Path(git("rev-parse", "--absolute-git-dir"))
    if doing := next((what for name, what in UNDER_WAY.items() if (own / name).exists()), None):
        raise InTheWay(f"In {folder}, {doing} is under way. Finish it, or abort it.")
    # Git would bring back a file that they have deleted.
    deleted = set(git.fields("diff-files", "-z", "--name-only", "--diff-filter=D"))
    if deleted and (both := sorted(deleted.intersection(changed_paths(clone.git, tip, result)))):
        raise InTheWay(f"In {folder}, {readable(both[0])} is deleted, and the landing would change it.")
    options = ("--quiet", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head", "--no-auto-gc")
    git("fetch", *options, str(clone.folder), result)


def fast_forward(clone: Clone, folder: Path, tip: str, result: str) -> bool:
    """False if that working tree is no longer on base at `tip`."""
    git, base = Git(folder), clone.checkout.base
    merge = (
        *("-c", f"branch.{base}.mergeOptions=", "-c", "maintenance.auto=false"),
        *("merge", "--quiet", "--ff-only", "--no-overwrite-ignore", "--no-autostash", result),
    )
    for pause in (*LOCK_PAUSES, 0):
        if git("rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split() != [tip, f"refs/heads/{base}"]:
            return False
        ran = git.run(*merge, env={"GIT_REFLOG_ACTION": "claimboard"}, allow=(0, 1, 2, 128))
        if ran.returncode == 0:
            return True
        if b"index.lock" not in ran.stderr:
            break
        time.sleep(pause)
    if git("rev-parse", "HEAD") != tip:
        return False
    raise InTheWay(f"{base} is checked out in {folder}, and git says:\n{readable(ran.stderr).strip()}")
