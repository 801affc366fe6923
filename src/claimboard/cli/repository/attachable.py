"""Which files of a working tree a runner may upload."""

from contextlib import suppress
from pathlib import Path

from claimboard.cli.repository.trees import Tree
from claimboard.cli.runner.attaching import Source


def files_of(tree: Tree) -> Source:
    def objection(path: Path, content: bytes) -> str | None:
        parts = [part.casefold() for part in path.parts]  # On a Mac, `.ENV` opens `.env`.
        if ".git" in parts:
            return "It is one of git's own files."
        for name in tree.copied:
            copied = name.casefold().split("/")
            if parts[: len(copied)] == copied or _holds(tree.clone.checkout.root / name, content):
                return "It is one of the files that `copy` brings into the tree."
        return None

    return Source(tree.path, objection)


def _holds(file: Path, content: bytes) -> bool:
    """A copied file may have been renamed."""
    with suppress(OSError):
        return 0 < len(content) == file.stat().st_size and file.read_bytes() == content
    return False
