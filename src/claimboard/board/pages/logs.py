"""The logs that a task's or a thread's page shows, and the line of one that a card shows."""

from dataclasses import dataclass

from claimboard.board.core import logs, tasks
from claimboard.board.core.logs import Stretch
from claimboard.board.storage.tables.claims import Run
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

WEIGHT_SHOWN = 12_000


@dataclass
class Shown:
    stretch: Stretch
    is_live: bool


def present(tx: Tx, log_ids: list[str]) -> list[str]:
    """Those that have entries, or may be about to."""
    return [id for id in log_ids if logs.last_chunk(tx, id) or logs.is_being_written(tx, id)]


def ending(tx: Tx, log_id: str) -> Shown | None:
    shown = Shown(logs.ending(tx, log_id, WEIGHT_SHOWN), logs.is_being_written(tx, log_id))
    return shown if shown.stretch.entries or shown.is_live else None


def of_thread(tx: Tx, thread_id: str) -> tuple[Shown | None, Shown | None]:
    """Its recipient's, and its sender's."""
    return ending(tx, thread_id), ending(tx, logs.of_sender(thread_id))


def about_run(tx: Tx, run_id: str) -> tuple[str, int]:
    """Its task's key, and its number."""
    run = tx.get(Run, run_id)
    return tasks.key(tx.get(Task, run.task_id)), run.attempt


def doing(tx: Tx, run_ids: list[str]) -> dict[str, str]:
    """For each of these runs that a runner is at work on, its log's latest news."""
    rows = tx.all(
        """SELECT t.run_id, (SELECT doing FROM log_chunks WHERE log_id = t.log_id ORDER BY start DESC LIMIT 1) AS doing
           FROM turns t WHERE t.run_id IN :ids AND t.ended_at IS NULL AND t.workspace_id = :workspace""",
        ids=run_ids,
    )
    return {row.run_id: row.doing or "" for row in rows}
