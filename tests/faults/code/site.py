"""The repository, and the traps that hold a runner at one step of a change's way to the base."""

import itertools
import re
import shlex
from contextlib import suppress
from pathlib import Path

from tests.support.repositories import Repository, commit, git

SCRIPTS = Path(__file__).with_name("scripts")
COMMAND = ("sh", str(SCRIPTS / "command.sh"))
PROJECT = "shop"
# In a turn; before and after its push; in the verify of a change, and of a batch; before and after the base moves.
STEPS = ("turn", "saving", "saved", "verify", "batch", "cleared", "pushed")


class Site(Repository):
    """The scripts find its folder in the variable FAULTS, and note there what they wrote and what passed."""

    def __init__(self, folder):
        files = {"shared": "nobody\n", "seats/0/nobody": "nobody\n", "work/README": "A file for each task.\n"}
        verify = shlex.join(["sh", str(SCRIPTS / "verify.sh")])
        super().__init__(folder, files, remote=True, project=PROJECT, verify=verify, review=[])
        self.git("config", "core.hooksPath", SCRIPTS)
        # The checker reads every tip that the base has had, and the commits of branches that are gone.
        self.git("config", "core.logAllRefUpdates", "true")
        self.git("config", "receive.autogc", "false")
        (self.folder / "traps").mkdir()
        for notes in ("written", "passed"):
            (self.folder / notes).touch()
        self.outside_commits, self._numbers = [], itertools.count()

    def notes(self, name):
        return (self.folder / name).read_text().splitlines()

    def push_from_outside(self, files=None):
        """Somebody who knows nothing of Claimboard, and tries again if the base has moved."""
        name = f"outside/{next(self._numbers)}"
        while True:
            git(self.root, "fetch", "--quiet", "origin", self.base)
            git(self.root, "reset", "--quiet", "--hard", "FETCH_HEAD")
            made = commit(self.root, {name: name, **(files or {})}, "From outside")
            try:
                git(self.root, "push", "--quiet", "origin", self.base)
            except AssertionError as failure:
                if "rejected]" not in str(failure):
                    raise
            else:
                return self.outside_commits.append(made)

    def trap(self, step):
        return Trap(self.folder / "traps", step, next(self._numbers))


class Trap:
    """Holds the first process that reaches its step, until it is opened."""

    def __init__(self, folder, step, number):
        self._bait, self._held = folder / step, folder / str(number)
        self._held.touch()
        draft = folder / "draft"
        draft.write_text(f"{self._held}\n")
        draft.rename(self._bait)
        self.runner, self.keys = None, []

    def has_sprung(self):
        if words := self._held.read_text():
            self.runner, self.keys = int(words.split()[0]), re.findall(r"T-\d+", words)
        return bool(words)

    def open(self):
        self._held.unlink(missing_ok=True)

    def cut(self):
        """A push that it holds never arrives."""
        self._held.with_suffix(".cut").touch()
        self.open()

    def close(self):
        with suppress(FileNotFoundError):
            self._bait.unlink()
        self.open()
