"""Putting a batch of changes on the tip of base, as one commit each."""

import re
from dataclasses import dataclass, field

from claimboard.cli.prose import Json
from claimboard.cli.repository.attributes import ruled_by
from claimboard.cli.repository.clone import Clone
from claimboard.cli.repository.config import FILE, Config
from claimboard.cli.repository.diffs import readable
from claimboard.cli.repository.git import NAME, Git
from claimboard.cli.repository.memory import Applied, Memory
from claimboard.cli.repository.merging import changed_paths, replay
from claimboard.cli.repository.verifying import fault_in_config


@dataclass
class Stack:
    """All is by receipt, in the batch's order."""

    top: str
    commits: dict[str, str] = field(default_factory=dict)
    conflicts: dict[str, list[str]] = field(default_factory=dict)  # With base itself.
    clashes: dict[str, list[str]] = field(default_factory=dict)  # Only with changes before them.


def stacked(clone: Clone, memory: Memory, config: Config, tip: str, changes: list[Json]) -> Stack:
    """The halves of a batch get the very commits that it had."""
    stack = Stack(tip)
    with ruled_by(clone, tip) as git:

        def put(change: Json, onto: str) -> Applied:
            key = (change["receiptId"], onto, config)
            return memory.applied.get(key) or memory.applied.put(
                key, _apply(clone, git, config, change, onto)
            )

        for change in changes:
            id, applied = change["receiptId"], put(change, stack.top)
            if applied.commit:
                stack.top = stack.commits[id] = applied.commit
                if applied.changes_config:
                    break  # The others must pass what it says.
            elif with_base := put(change, tip).conflicts:
                stack.conflicts[id] = list(with_base)
            else:
                stack.clashes[id] = list(applied.conflicts)
    return stack


def _apply(clone: Clone, git: Git, config: Config, change: Json, onto: str) -> Applied:
    merged = replay(git, change["base"], change["head"], onto)
    if merged.conflicts:
        return Applied(conflicts=tuple(merged.conflicts))
    paths = changed_paths(git, onto, merged.tree)
    # Git follows a file that base has renamed, perhaps to a place where a person should have seen the change.
    if guarded := config.needs_review(paths):
        seen = set(changed_paths(git, change["base"], change["head"]))
        if unseen := tuple(path for path in guarded if path not in seen):
            return Applied(conflicts=unseen)
    if FILE in paths and fault_in_config(git, merged.tree):
        return Applied(conflicts=(FILE,))
    author = change["authorName"] if re.search(r"\w", change["authorName"] or "") else NAME
    env = {**clone.committer, "GIT_AUTHOR_NAME": readable(author)}
    message = readable(change["message"]).rstrip("\n") + "\n"
    commit = git("commit-tree", "-p", onto, merged.tree, input=message, env=env)
    return Applied(commit, changes_config=FILE in paths)
