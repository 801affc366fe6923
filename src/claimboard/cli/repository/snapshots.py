"""The files that a command left, as a git tree."""

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from claimboard.cli.repository.folders import Folder, remove
from claimboard.cli.repository.git import Git
from claimboard.cli.repository.submodules import GITLINK

ABSENT = "000000"


class Entry(NamedTuple):
    mode: str
    blob: str


class Staged(NamedTuple):
    """What the command's own index says."""

    entries: dict[str, Entry]
    forced: set[str]  # Tracked, though ignored.
    sparse: set[str]  # Tracked, though it need not be on the disk.


def staged(folder: Folder, repository: Path | None) -> Staged | None:
    """None if there is no index that git can read."""
    if not (repository and (repository / "index").is_file()):
        return None
    theirs = {"GIT_INDEX_FILE": str(repository / "index")}
    listed = folder.git.run("ls-files", "-z", "-t", "--stage", env=theirs, allow=(0, 128))
    if listed.returncode:
        return None
    rows = [row.split("\t", 1) for row in os.fsdecode(listed.stdout).split("\0")[:-1]]
    forced = folder.git("ls-files", "-z", "-ci", "--exclude-standard", env=theirs).split("\0")[:-1]
    return Staged(
        {path: Entry(*facts.split()[1:3]) for facts, path in rows},
        set(forced),
        {path for facts, path in rows if facts.startswith("S")},
    )


def take(folder: Folder, theirs: Staged | None = None, leaving_out: Collection[str] = ()) -> str:
    """All that is on the disk and not ignored. Only the command's index can say otherwise, as after `git add -f`."""
    for nested in folder.tidy(leaving_out):
        remove(folder.path / nested / ".git")  # Git would keep the name of its commit, and none of its files.
    folder.add_all(but=leaving_out)
    if theirs:
        ours = set(folder.git.fields("ls-files", "-z", "-ci", "--exclude-standard"))
        forced = [path for path in theirs.forced - ours if _is_a_file(folder, path)]
        if forced:
            folder.git("update-index", "--add", "--replace", "-z", "--stdin", input=_list(forced))
        if untracked := ours - theirs.entries.keys():
            folder.git("update-index", "--force-remove", "-z", "--stdin", input=_list(untracked))
    tree = folder.git("write-tree")
    sparse = [path for path in theirs.sparse if not os.path.lexists(folder.path / path)] if theirs else []
    return edited(folder.git, [tree], {path: theirs.entries[path] for path in sparse if theirs})


def differences(git: Git, old: str, new: str) -> dict[str, tuple[Entry, Entry]]:
    fields = git.fields("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new)
    return dict(pairs(fields))


def pairs(fields: list[str]) -> list[tuple[str, tuple[Entry, Entry]]]:
    """Each path in git's raw form of a diff, with what it was and what it is."""
    rows = ((path, facts[1:].split()) for facts, path in zip(fields[::2], fields[1::2], strict=True))
    return [(path, (Entry(row[0], row[2]), Entry(row[1], row[3]))) for path, row in rows]


def edited(git: Git, trees: list[str], entries: Mapping[str, Entry]) -> str:
    """The trees laid over each other, with these entries in place of theirs."""
    if len(trees) == 1 and not entries:
        return trees[0]
    with TemporaryDirectory() as scratch:
        index = {"GIT_INDEX_FILE": f"{scratch}/index"}
        git("read-tree", *trees, env=index)
        lines = [f"{entry.mode} {entry.blob}\t{path}" for path, entry in entries.items()]
        git("update-index", "--replace", "-z", "--index-info", input=_list(lines), env=index)
        return git("write-tree", env=index)


def link(commit: str) -> Entry:
    return Entry(GITLINK, commit)


def _is_a_file(folder: Folder, name: str) -> bool:
    path = folder.path / name
    return path.parent.resolve() == path.parent and (path.is_symlink() or path.is_file())


def _list(paths: Collection[str]) -> str:
    return "".join(f"{path}\0" for path in paths)
