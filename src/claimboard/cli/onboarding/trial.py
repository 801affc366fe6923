"""Trying `setup` and `verify` as a runner would, so that what a fresh tree lacks shows before any agent meets it."""

from dataclasses import dataclass

from claimboard.cli.repository import scripts
from claimboard.cli.repository.clone import Clone
from claimboard.cli.repository.config import Config
from claimboard.cli.repository.folders import remove
from claimboard.cli.repository.trees import Trees
from claimboard.cli.runner.lease import Lease


@dataclass(frozen=True)
class Tried:
    passed: bool
    log: str
    litter: list[str]  # What was left and is not ignored, which an agent that runs `verify` would leave too.


def attempt(clone: Clone, commit: str, config: Config) -> Tried:
    trees = Trees(clone)
    try:
        with trees.lend("verify", commit, config) as tree:
            ran = scripts.set_up_and_verify(tree, config, Lease.unending())
            untracked = "--others", "--exclude-standard", "--directory", "--no-empty-directory"
            left = tree.git.fields("ls-files", "-z", *untracked)
            return Tried(ran.passed, ran.log, [path for path in left if path not in tree.copied])
    finally:
        remove(trees.folder)  # A tree keeps what is ignored, and the next try must not profit from that.
