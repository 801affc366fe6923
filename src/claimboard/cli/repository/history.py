"""What a command did with its own `.git`: where HEAD is, and which commits it left elsewhere.

The refs are copied to a repository of the runner's making and read there, so none of the command's settings apply.
"""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from claimboard.cli.repository.clone import Clone
from claimboard.cli.repository.folders import borrow, init, is_folder, open_all
from claimboard.cli.repository.git import Git

HASH = r"[0-9a-f]{40}(?:[0-9a-f]{24})?"
# Where these stop in the middle, they remember the commits that they were taking in.
UNFINISHED = ("rebase-merge/orig-head", "rebase-apply/orig-head")


@dataclass
class History:
    head: str | None = None
    merging: list[str] = field(default_factory=list)  # The other parents of a merge that was not committed.
    branches: list[str] = field(default_factory=list)
    loose: list[str] = field(default_factory=list)  # Left behind on a detached HEAD.
    stashes: list[str] = field(default_factory=list)
    worktrees: dict[Path, str] = field(default_factory=dict)
    head_is_published: bool = False


def repository_of(folder: Path, room: Path) -> Path | None:
    """The folder's `.git`, or what that points to, unless it is outside the command's room."""
    own = folder / ".git"
    if own.is_file():
        own = folder / _text(own).removeprefix("gitdir:").strip()
    own = Path(os.path.realpath(own))
    return own if own.is_relative_to(room) and is_folder(own) else None


def read(clone: Clone, repository: Path, like: str) -> History:
    """Brings every commit that it names into the clone. `like` is any hash of that repository."""
    open_all(repository)
    with TemporaryDirectory() as scratch:
        git = Git(Path(scratch))
        init(git.folder, like, "--bare")
        borrow(git.folder, clone, [repository / "objects"])
        if (repository / "shallow").is_file():
            shutil.copy(repository / "shallow", git.folder)
        for name, text in _refs(repository):
            (git.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (git.folder / name).write_bytes(os.fsencode(text))
        found = _read(git, repository)
        named = {*found.merging, *found.branches, *found.loose, *found.stashes, *found.worktrees.values()}
        if found.head:
            holders = git("for-each-ref", "--count=1", "--contains", found.head, "refs/remotes", "refs/tags")
            found.head_is_published = bool(holders)
            named.add(found.head)
        if named and not clone.has(*named):
            options = (
                "--quiet",
                "--no-tags",
                "--no-write-fetch-head",
                "--no-recurse-submodules",
                "--no-auto-gc",
            )
            clone.git("-c", "protocol.file.allow=always", "fetch", *options, scratch, *named)
    return found


def _refs(repository: Path) -> Iterator[tuple[str, str]]:
    yield "packed-refs", _text(repository / "packed-refs")
    heads = {"refs/own/HEAD": repository / "HEAD"}
    heads |= {f"refs/own/of/{file.parent.name}": file for file in repository.glob("worktrees/*/HEAD")}
    heads |= {str(file.relative_to(repository)): file for file in repository.glob("refs/*/**/*")}
    for name, file in heads.items():
        if not name.endswith(".lock") and re.match(rf"ref: refs/|{HASH}$", text := _text(file)):
            yield name, text


def _read(git: Git, repository: Path) -> History:
    def commits(*names: str) -> list[str]:
        asked = "".join(f"{name}^{{commit}}\n" for name in names)
        answers = git("cat-file", "--batch-check", input=asked) if names else ""
        return re.findall(rf"(?m)^({HASH}) commit ", answers)

    def named_in(file: str, pattern: str = rf"(?m)^({HASH})$") -> list[str]:
        return commits(*dict.fromkeys(re.findall(pattern, _text(repository / file))))

    worktrees = {
        Path(os.path.realpath(file.parent / _text(file).strip())).parent: head
        for file in repository.glob("worktrees/*/gitdir")
        for head in commits(f"refs/own/of/{file.parent.name}")
    }
    return History(
        head=next(iter(commits("refs/own/HEAD")), None),
        merging=named_in("MERGE_HEAD"),
        branches=git("for-each-ref", "--format=%(objectname)", "refs/heads").split(),
        loose=[
            *named_in("logs/HEAD", rf"(?m)^({HASH}) .*\tcheckout: moving from \1 to "),
            *(commit for file in UNFINISHED for commit in named_in(file)),
        ],
        stashes=[
            *named_in("logs/refs/stash", rf"(?m)^{HASH} ({HASH}) "),
            *named_in("rebase-merge/autostash"),
            *named_in("MERGE_AUTOSTASH"),
        ],
        worktrees=worktrees,
    )


def _text(file: Path) -> str:
    """Empty unless it is a plain file. A pipe in its place would never end."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if file.is_file():
            return os.fsdecode(file.read_bytes())
    return ""
