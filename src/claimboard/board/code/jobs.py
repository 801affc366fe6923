"""Verifying and landing are jobs: turns that run no agent's command."""

from claimboard.board.code import batches, verifying
from claimboard.board.core import turns
from claimboard.board.storage.tables.code import Batch, Change, Project
from claimboard.board.storage.tables.delegation import Turn
from claimboard.board.storage.transaction import Tx


def give_up(tx: Tx, turn: Turn, stop: str | None, trouble: str | None = None) -> None:
    """Ends a job that has no result. That says nothing about any task."""
    turns.end(tx, turn, stop)
    if turn.kind == "verify":
        verifying.put_back(tx, tx.get(Change, turn.job_id), trouble)
    else:
        if stop == "taken_over":
            batches.note_setback(tx, tx.get(Project, turn.project_id), "lost")
        batches.give_up(tx, tx.get(Batch, turn.job_id), trouble)
