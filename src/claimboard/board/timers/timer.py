"""A timer is declared once. The workflow's state, the sweeper, the metrics, restore and import follow from that."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from claimboard.board.storage.transaction import Tx


@dataclass(frozen=True)
class Timer:
    name: str  # Of the `Deadline` in the workflow's state.
    # A query for the `id` and `workspace_id` of each subject for which it runs, with its `due_at`.
    deadlines: str
    # Takes a subject's id, and does no harm if called early, late or twice. None if only a workflow can act.
    settle: Callable[[Tx, str], None] | None


@dataclass(frozen=True)
class Timeline:
    """The rows and timers behind one kind of workflow, whose ids are `<kind>-<subject's id>`."""

    kind: str
    # What the workflow is told besides its deadlines: ids and states, but no secret and nobody's text.
    facts: Callable[[Tx, str], dict[str, Any] | None]
    timers: tuple[Timer, ...]
    # A query for the `id` and `workspace_id` of subjects that need a workflow even while no timer runs.
    unfinished: str | None = None

    def state(self, tx: Tx, id: str) -> dict[str, Any] | None:
        facts = self.facts(tx, id)
        return facts and facts | vars(tx.first(self._next_deadlines, id=id))

    def settle(self, tx: Tx, id: str) -> None:
        """Carries out whatever has fallen due."""
        for settle in dict.fromkeys(timer.settle for timer in self.timers if timer.settle):
            settle(tx, id)

    @cached_property
    def open_subjects(self) -> str:
        """A query for the `id` and `workspace_id` of all that need a workflow."""
        timed = [_subjects(timer, "due_at IS NOT NULL") for timer in self.timers]
        return " UNION ".join(filter(None, [self.unfinished, *timed]))

    @cached_property
    def overdue_subjects(self) -> str:
        """The same, of those that were to be settled by `:before`. Empty if no timer here can be."""
        return " UNION ".join(_subjects(timer, "due_at <= :before") for timer in self.timers if timer.settle)

    @cached_property
    def _next_deadlines(self) -> str:
        return "SELECT " + ", ".join(
            f"(SELECT min(due_at) FROM ({timer.deadlines}) AS d WHERE id = :id) AS {timer.name}"
            for timer in self.timers
        )


def _subjects(timer: Timer, condition: str) -> str:
    return f"SELECT id, workspace_id FROM ({timer.deadlines}) AS d WHERE {condition}"
