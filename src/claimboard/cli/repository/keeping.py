"""Turning all that a command left in its tree into commits, whatever it did to git on the way.

The files on the disk are the work. Commits that are not behind them, such as a stash, are set aside on branches.
"""

import time
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from claimboard.cli.repository import history, snapshots, submodules
from claimboard.cli.repository.folders import Folder, is_folder, let_in
from claimboard.cli.repository.git import GitError
from claimboard.cli.repository.history import History
from claimboard.cli.repository.snapshots import ABSENT, Entry, Staged
from claimboard.cli.repository.trees import Tree


@dataclass
class Began:
    """How the tree stood when its command started."""

    branch: str
    start: str
    base: str
    copied: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)  # The hashes of copied files, which may be renamed.
    offered: list[str] = field(default_factory=list)  # Commits that it was given, and that are kept already.
    prepared: str | None = None  # The tree after `setup`.
    time: int = field(default_factory=lambda: int(time.time()))

    @classmethod
    def now(cls, tree: Tree, branch: str, start: str, base: str, *, after_setup: bool) -> "Began":
        root = tree.clone.checkout.root
        files = [str(root / name) for name in tree.copied[:100] if (root / name).is_file()]
        files = [file for file in files if Path(file).stat().st_size]
        secrets = tree.git("hash-object", "--no-filters", "--", *files).split() if files else []
        if secrets:  # Such as the example from which a `.env` was made.
            known = set(tree.git("ls-tree", "-r", "--format=%(objectname)", start).split())
            secrets = [each for each in secrets if each not in known]
        began = cls(branch, start, base, tree.copied, secrets)
        if after_setup:
            began.prepared = snapshots.take(tree, None, _submodules_in(tree))
        return began


@dataclass
class Left:
    head: str | None  # None if base lacks nothing of it.
    asides: list[str]
    remarks: list[str]


def collect(tree: Tree, began: Began) -> Left:
    """Doing it again gives the same commits."""
    return _Collector(tree, began).collect()


class _Collector:
    def __init__(self, tree: Tree, began: Began) -> None:
        self._tree, self._began, self._git = tree, began, tree.clone.git
        self._copied = set(began.copied)
        self._asides: list[str] = []
        self._remarks: list[str] = []

    def collect(self) -> Left:
        began = self._began
        repository, theirs = self._history_of(self._tree)
        is_related = theirs.head and self._git.holds("merge-base", theirs.head, began.start)
        parent = theirs.head if theirs.head and is_related else began.start
        head = parent
        if self._is_there():
            staged = snapshots.staged(self._tree, repository) if is_related else None
            files = self._without_byproducts(self._files(self._tree, staged, theirs), staged)
            head = self._commit(files, [parent, *theirs.merging], "What was left uncommitted")
        head = self._kept(self._own_branch(theirs, head) or head)
        strays = [*theirs.branches, *theirs.loose, *filter(None, [theirs.head])]
        self._set_aside([*strays, *self._elsewhere(theirs)], head, parent, *theirs.merging)
        return Left(None if self._lacks_nothing(began.base, head) else head, self._asides, self._remarks)

    def _is_there(self) -> bool:
        """A tree that was removed or emptied is not a wish to delete every file. `rm -r *` spares hidden ones."""
        path = self._tree.path
        if not _has_files(path):
            return False
        return any(not each.name.startswith(".") for each in path.iterdir())

    def _history_of(self, folder: Folder) -> tuple[Path | None, History]:
        let_in(self._tree.room, folder.path)
        if not (repository := history.repository_of(folder.path, self._tree.room)):
            return None, History()
        try:
            return repository, history.read(folder.clone, repository, self._began.start)
        except (GitError, OSError):
            kept = self._tree.home.with_name("damaged") / f"{self._tree.home.name}-{time.time_ns()}"
            kept.parent.mkdir(exist_ok=True)
            repository.rename(kept)
            self._remarks.append(f"Git could not read the tree's history, which is now in {kept}.")
            return None, History()

    def _files(self, folder: Folder, staged: Staged | None, theirs: History) -> str:
        modules = _submodules_in(folder)
        worktrees = [str(path.relative_to(folder.path)) for path in theirs.worktrees if folder.holds(path)]
        seen = [path for path in worktrees if not folder.git.holds("check-ignore", "-q", "--", f"./{path}")]
        files = snapshots.take(folder, staged, [*modules, *seen])
        pinned = submodules.pinned(folder) if modules else {}
        links = {}
        for path in modules:
            named = staged.entries.get(path) if staged else None
            if commit := self._submodule(folder, path, pinned.get(path), named):
                links[path] = snapshots.link(commit)
        return snapshots.edited(self._git, [files], links)

    def _submodule(self, folder: Folder, path: str, pinned: str | None, named: Entry | None) -> str | None:
        """The commit to name for it. Other machines could not fetch one that was made here, so that is set aside."""
        own = submodules.inside(folder, path)
        repository, theirs = self._history_of(own)
        commit = theirs.head if theirs.head_is_published else pinned
        if named and named.mode == submodules.GITLINK and theirs.head in (None, pinned):
            commit = named.blob  # As after a merge, which moves the link and leaves the files.
        if _has_files(own.path) and (parent := theirs.head or pinned):
            own.git("read-tree", "--reset", parent)
            files = self._files(own, snapshots.staged(own, repository), theirs)
            left = self._commit(files, [parent], f"What was left in the submodule {path}")
            before = len(self._asides)
            known = filter(None, [pinned, theirs.head if theirs.head_is_published else None])
            self._set_aside([left, *map(self._stash, theirs.stashes)], *known)
            if len(self._asides) > before:
                self._remarks.append(f"What was changed inside the submodule {path} cannot land from here.")
        return commit

    def _elsewhere(self, theirs: History) -> list[str]:
        """Stashes, and further working trees that the command added."""
        found = [self._stash(each) for each in theirs.stashes]
        for path, head in theirs.worktrees.items():
            if path.is_relative_to(self._tree.room) and _has_files(path):
                with TemporaryDirectory() as scratch:
                    other = Folder(self._tree.clone, path, Path(scratch, "index"), self._tree.lock)
                    other.git("read-tree", head)
                    files = snapshots.take(other, None, _submodules_in(other))
                head = self._commit(files, [head], f"What was left in the working tree {path.name}")
            found.append(head)
        return found

    def _stash(self, stash: str) -> str:
        """Its third parent, if it has one, holds the files that were untracked."""
        parent, *others = self._git("rev-parse", f"{stash}^@").split()
        files = snapshots.edited(self._git, [f"{each}^{{tree}}" for each in (stash, *others[1:])], {})
        return self._commit(files, [parent], "What was left in a stash")

    def _own_branch(self, theirs: History, head: str) -> str | None:
        """The one branch that has work, if the command made it and then went back to where there is none."""
        start, base = self._began.start, self._began.base
        if not (self._lacks_nothing(start, head) or self._lacks_nothing(base, head)):
            return None
        further = [
            each
            for each in set(theirs.branches) - {head, *self._began.offered}
            if self._lacks_nothing(each, start) and not self._lacks_nothing(base, each)
        ]
        tips = self._independent(further)
        return tips[0] if len(tips) == 1 else None

    def _set_aside(self, commits: list[str], *kept: str) -> None:
        known = [self._began.base, *self._began.offered, *kept]
        if not (commits := [each for each in commits if each not in known]):
            return
        new = set(self._git("rev-list", *commits, "--not", *known).split())
        for commit in self._independent([each for each in commits if each in new]):
            if (clean := self._kept(commit)) not in (*known, *self._asides):
                self._asides.append(clean)

    def _without_byproducts(self, files: str, staged: Staged | None) -> str:
        """What `setup` wrote is no part of the work, unless the command changed it or added it to git."""
        if not (prepared := self._began.prepared):
            return files
        changed = snapshots.differences(self._git, prepared, files)
        undone = {
            path: old
            for path, (old, new) in snapshots.differences(self._git, self._began.start, prepared).items()
            if path not in changed and not (staged and staged.entries.get(path) == new)
        }
        return snapshots.edited(self._git, [files], undone)

    def _kept(self, commit: str) -> str:
        """If a copied file is anywhere in its new history, one commit without it takes the place of that."""
        known = "--not", self._began.start, self._began.base
        if not self._copied or not (new := self._git("rev-list", commit, *known)):
            return commit
        options = "--stdin", "-r", "-z", "-m", "--root", "--no-commit-id", "--no-renames"
        changes = snapshots.pairs(self._git.fields("diff-tree", *options, input=f"{new}\n"))
        if not any(self._is_a_copy(path, entry) for path, (_, entry) in changes):
            return commit
        edges = [
            each[1:] for each in self._git("rev-list", "--boundary", commit, *known).split() if "-" in each
        ]
        self._remarks.append(
            "A copied file was committed, so the run's commits were made into one without it."
        )
        return self._commit(f"{commit}^{{tree}}", self._independent(edges) or [self._began.start], "The work")

    def _is_a_copy(self, path: str, entry: Entry) -> bool:
        return entry.mode != ABSENT and (path in self._copied or entry.blob in self._began.secrets)

    def _commit(self, files: str, parents: list[str], message: str) -> str:
        """Without copied files. If that leaves nothing new, it is the parent itself."""
        if self._copied:
            changed = snapshots.differences(self._git, self._began.start, files)
            copies = {path: old for path, (old, new) in changed.items() if self._is_a_copy(path, new)}
            files = snapshots.edited(self._git, [files], copies)
        if (
            len(parents) == 1
            and len(set(self._git("rev-parse", files, f"{parents[0]}^{{tree}}").split())) == 1
        ):
            return parents[0]
        when = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"@{self._began.time} +0000")
        options = [word for parent in parents for word in ("-p", parent)]
        return self._git("commit-tree", *options, "-m", f"{message} by {self._began.branch}", files, env=when)

    def _lacks_nothing(self, commit: str, of: str) -> bool:
        return commit == of or self._git.holds("merge-base", "--is-ancestor", of, commit)

    def _independent(self, commits: list[str]) -> list[str]:
        """Without those that another of them holds."""
        commits = list(dict.fromkeys(commits))
        return self._git("merge-base", "--independent", *commits).split() if commits[1:] else commits


def _submodules_in(folder: Folder) -> list[str]:
    """A link to a commit that `.gitmodules` does not explain is forgotten, if files have taken its place."""
    declared, pinned = submodules.declared(folder.git, folder.path), submodules.pinned(folder)
    if replaced := [path for path in pinned.keys() - declared.keys() if _has_files(folder.path / path)]:
        folder.git("update-index", "--force-remove", "--", *replaced)
    return [
        path
        for path in declared
        if is_folder(own := folder.path / path)
        and own.resolve() == own != folder.path
        and folder.holds(own)
        and (path in pinned or (own / ".git").exists())
    ]


def _has_files(path: Path) -> bool:
    let_in(path)
    return is_folder(path) and any(each.name != ".git" for each in path.iterdir())
