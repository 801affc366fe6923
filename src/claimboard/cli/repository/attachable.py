"""Which files of a working tree may be uploaded."""

import os
from contextlib import suppress
from functools import partial
from pathlib import Path

from claimboard.cli.repository import config, scripts
from claimboard.cli.repository.git import Git
from claimboard.cli.repository.trees import Tree
from claimboard.cli.runner.attaching import Source, withheld, without_secrets
from claimboard.cli.runner.masking import Mask


def files_of(tree: Tree) -> Source:
    return Source(tree.path, partial(_objection, tree.clone.checkout.root, tree.copied))


def vetted_in_a_turn(file: Path, content: bytes) -> bytes:
    """For a command that attaches a file itself, and has only its tree to tell it what was copied."""
    root = config.root_of(Path())
    if root is None or not (root / config.FILE).is_file():
        return without_secrets(content, Mask(os.environ.items()))
    named = config.parse((root / config.FILE).read_text(errors="surrogateescape")).copy
    copied = Git(root).fields("ls-files", "-z", "--others", "--", *named) if named else []
    if why := _objection(root, copied, Path(os.path.relpath(file.resolve(), root)), content):
        raise withheld(why)
    return without_secrets(content, Mask(scripts.secrets_in(root, copied)))


def _objection(originals: Path, copied: list[str], path: Path, content: bytes) -> str | None:
    parts = [part.casefold() for part in path.parts]  # On a Mac, `.ENV` opens `.env`.
    if ".git" in parts:
        return "It is one of git's own files."
    for name in copied:
        start = name.casefold().rstrip("/").split("/")
        if parts[: len(start)] == start or _holds(originals / name, content):
            return "It is one of the files that `copy` brings into the tree."
    return None


def _holds(file: Path, content: bytes) -> bool:
    """A copied file may have been renamed."""
    with suppress(OSError):
        return 0 < len(content) == file.stat().st_size and file.read_bytes() == content
    return False
