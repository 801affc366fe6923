"""Verify and land turns for a runner's code in this process, with the test in the server's place."""

import itertools

from claimboard.cli.repository import jobs
from claimboard.cli.repository.trees import Trees
from tests.support.repositories import Repository
from tests.support.trees import standing_lease

# It fails on a file named `bad`, and on `left` together with `right`.
CHECK = "echo checked; ! test -e bad && ! { test -e left && test -e right; }"


class Jobs:
    """A repository and one runner. Each run of `verify` is counted."""

    def __init__(self, folder, files=None, *, verify=CHECK, **keys):
        self.folder, self._count = folder, folder / "runs"
        self._count.touch()
        if verify:
            keys["verify"] = f"echo >> {self._count}; {verify}"
        self.repository = Repository(folder, files, **keys)
        self._numbers = itertools.count(1)
        self.before_clearing = dict  # What it gives overrides the answer.
        self.spare = 0
        self.restart()

    def restart(self, name="clone", root=None):
        self.clone = self.repository.clone(name, root)

    def runs(self):
        """How many since this was last asked."""
        count = len(self._count.read_text())
        self._count.write_text("")
        return count

    def change(self, files, start=None):
        """A task's work on its branch, as a batch lists it."""
        key = f"T-{next(self._numbers)}"
        branch, receipt = f"claimboard/{key}-1", f"rct_{key}"
        base = self.repository.tip()
        head = self.repository.branch(branch, files, start)
        return {
            "receiptId": receipt,
            "key": key,
            "message": f"{key} Work\n\nClaimboard-Task: {key}\nClaimboard-Receipt: {receipt}\n",
            "authorName": "coder",
            "base": base,
            "head": head,
            "branch": branch,
            "branches": [{"branch": branch, "head": head}],
        }

    def verify(self, change, **job):
        job = {"commit": change["head"], "reverts": False, "seen": None, **change, **job}
        return self._take({"kind": "verify", "verification": job})

    def land(self, *changes, known=None):
        return self._take({"kind": "land", "batch": {"knownTip": known, "changes": list(changes)}})

    def _take(self, turn):
        """Gives the arguments of the call that ended the turn."""
        turn |= {"turnId": "turn"}
        ends = []

        def call(operation, **arguments):
            if operation == "clear_landing":
                return {"go": True, "safeSeconds": 60} | (self.before_clearing() or {})
            ends.append(arguments)
            return {"outcome": "done"}

        with standing_lease() as self.lease:
            jobs.take(turn, call, self.clone, Trees(self.clone), self.lease, self.spare)
        [end] = ends
        return end


def ids(entries):
    return [entry["receiptId"] for entry in entries]
