"""Running `setup` and `verify` on a commit, and remembering how each tree of files did."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from claimboard.cli.repository import scripts
from claimboard.cli.repository.config import Config
from claimboard.cli.repository.git import GitError
from claimboard.cli.repository.memory import Memory, Subject, Verdict
from claimboard.cli.repository.scripts import Ran
from claimboard.cli.repository.trees import Trees
from claimboard.cli.runner.lease import Lease


class Verifier:
    """Serves one turn. `spare` is how many more runs the runner has room for, beside the turn's own."""

    def __init__(self, trees: Trees, lease: Lease, memory: Memory, spare: int = 0) -> None:
        self.clone, self.lease, self.memory = trees.clone, lease, memory
        self._trees, self._spare = trees, spare
        self._hashes: dict[str, str] = {}

    def run(self, commit: str, config: Config) -> Ran:
        """A commit that cannot be checked out fails, as one does that names a submodule's unpushed commit."""
        try:
            return self._run(commit, config)
        except GitError as error:
            return self._noted(commit, config, Ran(False, f"The commit could not be checked out. {error}"))

    def run_with(self, commit: str, config: Config, ahead: Sequence[str]) -> Ran:
        """Meanwhile, as far as there is room, it learns the verdicts on commits that may be asked for next."""
        unknown = (
            [each for each in ahead if not self._recall(each, config)][: self._spare] if self._spare else []
        )
        with ThreadPoolExecutor() as pool:
            for each in unknown:
                pool.submit(
                    self._run, each, config
                )  # An error leaves no verdict, so it is met again if it matters.
            return self.run(commit, config)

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
