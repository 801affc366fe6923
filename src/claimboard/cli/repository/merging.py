"""Putting a change on another commit, with no working tree."""

from dataclasses import dataclass

from claimboard.cli.repository.git import Git


@dataclass(frozen=True)
class Merged:
    tree: str  # It holds conflict markers if there are conflicts.
    conflicts: list[str]


def replay(git: Git, base: str, head: str, onto: str) -> Merged:
    """Applies the difference from `base` to its descendant `head`, and nothing else, whatever the history of `onto`."""
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    ran = git.run("merge-tree", *options, child_of(git, base, onto), head, allow=(0, 1))
    tree, *paths = ran.stdout.decode(errors="surrogateescape").split("\0")[:-1]
    # Some conflicts, such as a folder that was split in two, belong to no one file.
    return Merged(tree, (paths or changed_paths(git, base, head)) if ran.returncode else [])


def child_of(git: Git, parent: str, files: str) -> str:
    """Has the files of one commit, and another for its parent. Git 2.39 has no other way to name a merge base."""
    return git("commit-tree", "-p", parent, "-m", "Side", f"{files}^{{tree}}")


def changed_paths(git: Git, old: str, new: str) -> list[str]:
    """A file that was renamed is here under both its names."""
    return git.fields(
        "diff-tree", "-r", "-z", "--name-only", "--no-renames", "--ignore-submodules=none", old, new
    )


def is_ancestor(git: Git, older: str, newer: str) -> bool:
    return older == newer or git.holds("merge-base", "--is-ancestor", older, newer)
