"""A runner in a repository: working trees for CMD, and the turns that verify and land."""

import threading
import time
from collections.abc import Callable
from typing import Any

from claimboard.cli.client import Client
from claimboard.cli.files import state_dir
from claimboard.cli.output import note, show_refusal
from claimboard.cli.prose import Json
from claimboard.cli.refusals import Refused, refusal
from claimboard.cli.repository import jobs, sandbox, turns
from claimboard.cli.repository.clone import Clone
from claimboard.cli.repository.config import Checkout
from claimboard.cli.repository.git import GitError
from claimboard.cli.repository.trees import Trees
from claimboard.cli.runner.lease import Lease
from claimboard.cli.runner.results import Spool
from claimboard.cli.runner.turn import Program, Turn
from claimboard.cli.runner.workshop import Errand, Workshop

LOOK_AGAIN_SECONDS = 5


def clone_of(checkout: Checkout) -> Clone:
    """The one that all the runners of this checkout share."""
    return Clone(checkout, state_dir("repositories") / checkout.mark)


class RepositoryWorkshop(Workshop):
    def __init__(self, client: Client, spool: Spool, program: Program, checkout: Checkout) -> None:
        """Raises Refused unless base can be fetched, and has a sound claimboard.toml."""
        super().__init__(client, spool, program)
        self.repository, self._checkout = checkout.project, checkout
        self._found_unusable = threading.Event()
        self.trees = self._check()
        if warning := sandbox.warning():
            note(f"claimboard: {warning}")

    def _check(self) -> Trees:
        try:
            clone = clone_of(self._checkout)
            clone.config_at(clone.fetch_base())
            return Trees(clone)
        except (GitError, OSError) as error:
            message = f"The branch {self._checkout.base} cannot be fetched. {turns.masked(str(error))}"
            raise refusal("unavailable", message, "Check base and remote in claimboard.toml.") from None

    def recover(self, call: Callable[..., Any]) -> None:
        for tree in self.trees.abandoned():
            try:
                turns.keep(tree)
            except (GitError, OSError) as error:
                note(f"claimboard: an earlier turn's work is not pushed, and stays in {tree.path}. {error}")
        super().recover(call)

    def wait_until_usable(self) -> None:
        """Once a turn has found claimboard.toml on base to be wrong, no more is claimed until it is mended."""
        told = None
        while self._found_unusable.is_set():
            try:
                self._check()
                self._found_unusable.clear()
            except Refused as refused:
                if told != refused.body:
                    show_refusal(refused)
                told = refused.body
                time.sleep(LOOK_AGAIN_SECONDS)

    def turn(self, handed: Json) -> Turn:
        turn = turns.TurnInTree(self.client, self.program, handed, self.spool, self.stopping, self.trees)
        turn.found_unusable = self._found_unusable
        return turn

    def errand(self, handed: Json, spare: int = 0) -> Errand:
        return Job(self, handed, spare) if handed["kind"] in ("verify", "land") else self.turn(handed)


class Job:
    def __init__(self, workshop: RepositoryWorkshop, turn: Json, spare: int) -> None:
        self._trees, self._turn, self._spare = workshop.trees, turn, spare
        self.id: str = turn["turnId"]
        self.needs: str = turn["kind"]
        self.lease = Lease(workshop.client.call, turn, workshop.program.locks)

    def __str__(self) -> str:
        if change := self._turn["verification"]:
            return f"Verifying {change['key']}"
        keys = ", ".join(change["key"] for change in self._turn["batch"]["changes"])
        return f"Landing {keys}" if keys else f"Looking at {self._trees.clone.checkout.base}"

    def see_through(self, call: Callable[..., Any]) -> str:
        with self.lease:
            return jobs.take(self._turn, call, self._trees.clone, self._trees, self.lease, self._spare)
