"""Running `setup` and `verify` on a commit, and remembering how each tree of files did."""

import threading
from dataclasses import dataclass
from typing import Any

from claimboard.cli.repository import scripts
from claimboard.cli.repository.config import Config
from claimboard.cli.repository.git import GitError
from claimboard.cli.repository.scripts import Ran
from claimboard.cli.repository.trees import Trees
from claimboard.cli.runner.keeper import now
from claimboard.cli.runner.lease import Lease

FAILURE_SECONDS = 300  # The cause may lie outside the repository, and be mended there.
MOST_REMEMBERED = 500
Subject = tuple[str, Config]  # A tree's hash, and how it is verified.


@dataclass(frozen=True)
class Verdict:
    ran: Ran
    at: float
    failures: int  # In a row.


class Memory:
    """One runner's latest verdicts. They are not on disk, where a command could forge one."""

    def __init__(self) -> None:
        self._verdicts: dict[Subject, Verdict] = {}
        self._suspected: dict[str, float] = {}
        self._changing = threading.Lock()

    def recall(self, subject: Subject) -> Verdict | None:
        with self._changing:
            verdict = self._verdicts.get(subject)
        return verdict if verdict and (verdict.ran.passed or now() < verdict.at + FAILURE_SECONDS) else None

    def note(self, subject: Subject, ran: Ran) -> None:
        with self._changing:
            earlier = self._verdicts.pop(subject, None)
            failures = 0 if ran.passed else 1 + (earlier.failures if earlier else 0)
            self._verdicts[subject] = Verdict(ran, now(), failures)
            _forget_oldest(self._verdicts)

    def suspect(self, receipt_id: str) -> float:
        """Gives the time at which this change first failed in a batch, which may be now."""
        with self._changing:
            since = self._suspected.setdefault(receipt_id, now())
            _forget_oldest(self._suspected)
        return since


def _forget_oldest(remembered: dict[Any, Any]) -> None:
    if len(remembered) > MOST_REMEMBERED:
        del remembered[next(iter(remembered))]


class Verifier:
    """Serves one turn."""

    def __init__(self, trees: Trees, lease: Lease, memory: Memory) -> None:
        self.clone, self.lease, self.memory = trees.clone, lease, memory
        self._trees = trees
        self._hashes: dict[str, str] = {}

    def run(self, commit: str, config: Config) -> Ran:
        """A commit that cannot be checked out fails, as one does that names a submodule's unpushed commit."""
        try:
            return self._run(commit, config)
        except GitError as error:
            return self._noted(commit, config, Ran(False, f"The commit could not be checked out. {error}"))

    def passed(self, commit: str, config: Config) -> Ran | None:
        verdict = self._recall(commit, config)
        return verdict.ran if verdict and verdict.ran.passed else None

    def failed(self, commit: str, config: Config, times: int = 1) -> Ran | None:
        """The last run, if that was lately, and at least so many have failed in a row."""
        verdict = self._recall(commit, config)
        return verdict.ran if verdict and verdict.failures >= times else None

    def fails_by_itself(self, base: str, config: Config, since: float) -> Ran | None:
        """Like a change, a base gets two tries. A pass from before `since` does not count."""
        if (last := self._recall(base, config)) and last.ran.passed and last.at >= since:
            return None
        if known := self.failed(base, config, times=2):
            return known
        if self._run(base, config).passed or (again := self._run(base, config)).passed:
            return None
        return again

    def _run(self, commit: str, config: Config) -> Ran:
        self.lease.check()
        with self._trees.lend("verify", commit, config) as tree:
            ran = scripts.set_up_and_verify(tree, config, self.lease)
        return self._noted(commit, config, ran)

    def _noted(self, commit: str, config: Config, ran: Ran) -> Ran:
        self.memory.note(self._subject(commit, config), ran)
        return ran

    def _recall(self, commit: str, config: Config) -> Verdict | None:
        return self.memory.recall(self._subject(commit, config))

    def _subject(self, commit: str, config: Config) -> Subject:
        if commit not in self._hashes:
            self._hashes[commit] = self.clone.git("rev-parse", "--verify", f"{commit}^{{tree}}")
        return self._hashes[commit], config
