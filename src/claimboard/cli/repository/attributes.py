"""Git with only the `.gitattributes` of base's tip, so that a change has no say in how it is shown or merged."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from claimboard.cli.repository.clone import Clone
from claimboard.cli.repository.git import Git


@contextmanager
def ruled_by(clone: Clone, tip: str) -> Iterator[Git]:
    """Git 2.39 reads attributes only from a working tree, so this makes one that holds nothing else."""
    with TemporaryDirectory(prefix="claimboard-attributes-") as scratch:
        folder = Path(scratch, "tree")
        folder.mkdir()
        env = {
            "GIT_DIR": str(clone.folder),
            "GIT_WORK_TREE": str(folder),
            "GIT_INDEX_FILE": f"{scratch}/index",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_CONFIG_GLOBAL": os.devnull,
            "GIT_CONFIG_COUNT": "0",
            "XDG_CONFIG_HOME": scratch,  # Where git looks for a person's own attributes.
        }
        git = Git(folder, env)
        entries = git.fields("ls-tree", "-rz", tip)
        if found := [entry for entry in entries if entry.endswith(("\t.gitattributes", "/.gitattributes"))]:
            git("update-index", "-z", "--index-info", input="\0".join([*found, ""]))
            git("checkout-index", "--all")
        yield git


def attributes_of(git: Git, paths: Iterable[str], *names: str) -> dict[str, dict[str, str]]:
    """By path and name: "set", "unset", "unspecified" or a value."""
    fields = git.fields("check-attr", "-z", "--stdin", *names, input="\0".join([*paths, ""]))
    found: dict[str, dict[str, str]] = defaultdict(dict)
    for path, name, value in zip(fields[::3], fields[1::3], fields[2::3], strict=True):
        found[path][name] = value
    return found
