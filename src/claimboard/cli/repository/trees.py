"""A pool of working trees. Each is reset between turns, and keeps what is ignored, such as `.venv`."""

import fcntl
import itertools
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Literal

from claimboard.cli.files import state_dir, write_private
from claimboard.cli.prose import Json
from claimboard.cli.repository import submodules
from claimboard.cli.repository.clone import FETCHED, Clone
from claimboard.cli.repository.config import Config
from claimboard.cli.repository.folders import Folder, is_folder, let_in, remove
from claimboard.cli.repository.git import EMAIL, NAME, Git, GitError

Kind = Literal["command", "verify"]
TAGS = "refs/checkout-tags/"


class Tree(Folder):
    """`room` holds the tree, and is all that a command may write to. Beside it is what only the runner may."""

    def __init__(self, clone: Clone, home: Path, lock: int) -> None:
        self.home, self.room = home, home / "room"
        super().__init__(clone, self.room / (clone.checkout.root.name or "tree"), home / "index", lock)
        self.settings = self.room / ".gitconfig"
        self.slot = 0
        self.copied: list[str] = []
        self.lacks: GitError | None = None  # Why its submodules are not all there.
        self._record = home / "turn.json"

    @property
    def unkept(self) -> Json | None:
        """The turn whose work is only here. While there is one, the tree is lent to no other."""
        return json.loads(self._record.read_bytes()) if self._record.exists() else None

    @unkept.setter
    def unkept(self, turn: Json | None) -> None:
        write_private(self._record, json.dumps(turn)) if turn else self._record.unlink()

    def prepare(self, commit: str, config: Config, branch: str | None, others: Mapping[str, str]) -> None:
        self._clear_room()
        self.reset(commit)
        self.make_repository(commit, branch, self._refs(others))
        try:
            submodules.check_out(self)
        except GitError as error:
            self.lacks = error
        self._copy(config)
        self._write_settings()

    def _refs(self, others: Mapping[str, str]) -> dict[str, str]:
        """Builds read the version from a tag, and linters compare with base."""
        base = self.clone.checkout.base
        listed = self.clone.git("for-each-ref", "--format=%(refname) %(objectname)", TAGS, FETCHED + base)
        known = dict(line.split(" ") for line in listed.split("\n") if line)
        heads = {base: known.pop(FETCHED + base, ""), **others}
        tags = {
            name.replace(TAGS, "refs/tags/", 1): at for name, at in known.items() if name.startswith(TAGS)
        }
        return tags | {f"refs/heads/{name}": at for name, at in heads.items() if at}

    def _clear_room(self) -> None:
        if not is_folder(self.room):
            remove(self.room)
            self.room.mkdir()
        let_in(self.room)
        for stray in set(self.room.iterdir()) - {self.path}:
            remove(stray)

    def _copy(self, config: Config) -> None:
        """What the commit itself has stays as it is."""
        if not config.copy:
            return
        root, named = self.clone.checkout.root, [os.path.normpath(each) for each in config.copy]
        untracked = Git(root).fields("ls-files", "-z", "--others", "--", *named)
        wanted = {name.rstrip("/") for name in untracked} | {
            each for each in named if (root / each).is_file()
        }
        self.copied = sorted(wanted - set(self.git.fields("ls-files", "-z", "--", *named)))
        for name in self.copied:
            source, target = root / name, self.path / name
            if not self.holds(target.parent) or any(each.is_file() for each in target.parents):
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            remove(target)
            follows = name in named and source.exists()
            if is_folder(source) or (follows and source.is_dir()):
                shutil.copytree(source, target, symlinks=True)
            else:
                shutil.copy2(source, target, follow_symlinks=follows)
        patterns = ("/" + re.sub(r"([\\*?\[ ])", r"\\\1", name) + "\n" for name in self.copied)
        write_private(self.path / ".git/info/exclude", os.fsencode("".join(patterns)))

    def _write_settings(self) -> None:
        """Stands for the person's global settings, so that `git config --global` changes nothing of theirs."""
        lines = ["[user]", f"name = {NAME}", f"email = {EMAIL}", "[include]"]
        lines += [f"path = {json.dumps(str(file), ensure_ascii=False)}" for file in global_settings()]
        self.settings.write_bytes(os.fsencode("\n".join([*lines, ""])))


class Trees:
    """Safe to share between threads, and between runners that share the clone."""

    def __init__(self, clone: Clone) -> None:
        self.clone = clone
        self.folder = clone.folder.resolve().with_name(f"{clone.folder.name}-trees")
        self.folder.mkdir(mode=0o700, exist_ok=True)
        options = "--quiet", "--prune", "--no-tags", "--no-recurse-submodules", "--no-write-fetch-head"
        with (
            clone.locked(),
            suppress(GitError),
        ):  # A shallow or partial checkout may not have all that they name.
            clone.git("fetch", *options, str(clone.checkout.root), f"+refs/tags/*:{TAGS}*")

    @contextmanager
    def lend(
        self,
        kind: Kind,
        commit: str,
        config: Config,
        branch: str | None = None,
        others: Mapping[str, str] | None = None,
        liked: Path | None = None,
    ) -> Iterator[Tree]:
        """A tree at exactly this commit, on `branch` or detached. No tree is ever lent for both kinds.

        If the one at the path `liked` is free, it is that one.
        """
        first = [home for home in self.folder.glob(f"{kind}-*") if liked and liked.is_relative_to(home)]
        for home in itertools.chain(
            first, (self.folder / f"{kind}-{number}" for number in itertools.count(1))
        ):
            with self._held(home) as tree:
                if tree and not tree.unkept:
                    with _slot() as tree.slot:
                        tree.prepare(commit, config, branch, others or {})
                        if tree.lacks and kind == "verify":
                            raise tree.lacks
                        yield tree
                    return

    def abandoned(self) -> Iterator[Tree]:
        """Those with work that a runner left when it was killed. Each is held until the next is asked for."""
        for record in sorted(self.folder.glob("command-*/turn.json")):
            with self._held(record.parent) as tree:
                if tree and tree.unkept:
                    yield tree

    @contextmanager
    def _held(self, home: Path) -> Iterator[Tree | None]:
        """None if a live runner has it. A dead one's command is being ended, and this waits for that."""
        home.mkdir(exist_ok=True)
        with (home / "runner.lock").open("a") as runner, (home / "keepers.lock").open("a") as keepers:
            if _takes(runner):
                fcntl.flock(keepers, fcntl.LOCK_EX)
                yield Tree(self.clone, home, keepers.fileno())
            else:
                yield None


def global_settings() -> list[Path]:
    """The files from which git takes the person's own settings."""
    if named := os.environ.get("GIT_CONFIG_GLOBAL"):
        return [Path(named).absolute()]
    return [git_home() / "config", Path.home() / ".gitconfig"]


def git_home() -> Path:
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git")


@contextmanager
def _slot() -> Iterator[int]:
    """The lowest number that no other turn of this user has on this machine, in any repository."""
    for number in itertools.count(1):
        with (state_dir("slots") / str(number)).open("a") as file:
            if _takes(file):
                yield number
                return


def _takes(file: IO[str]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
