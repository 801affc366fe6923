"""What runs leave in a repository. A task is offered to nobody while its last turn's work is still to be pushed."""

from typing import Annotated

from pydantic import StringConstraints

from claimboard.board.basics.shapes import Commit, Input
from claimboard.board.core import ready_queue
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.claims import Run
from claimboard.board.storage.tables.code import Work
from claimboard.board.storage.transaction import Tx

MOST_BRANCHES = 100
# Other runners hand this name to git, and people paste it into a shell.
Branch = Annotated[str, StringConstraints(max_length=200, pattern=r"^claimboard/[A-Za-z0-9][\w-]*$")]


class Pushed(Input):
    branch: Branch
    head: Commit


def expect(tx: Tx, project_id: str, task_id: str, run_id: str, turn_id: str) -> None:
    tx.insert(
        Work,
        id=new_id("wrk"),
        task_id=task_id,
        run_id=run_id,
        project_id=project_id,
        turn_id=turn_id,
        awaited=True,
    )


def add(tx: Tx, project_id: str, task_id: str, run_id: str, pushed: Pushed) -> None:
    """For a commit that no runner's turn made."""
    if latest(tx, task_id) != pushed:
        tx.insert(
            Work, id=new_id("wrk"), task_id=task_id, run_id=run_id, project_id=project_id, **vars(pushed)
        )


def of_turn(tx: Tx, turn_id: str) -> Work | None:
    work: Work | None = tx.first("SELECT * FROM works WHERE turn_id = :id", id=turn_id)
    return work


def in_hand(tx: Tx, run: Run) -> Work | None:
    """The work of the turn that has this run, and whose end is yet to be reported."""
    work: Work | None = tx.first(
        """SELECT * FROM works w WHERE task_id = :task AND NOT spent AND run_id = :run
             AND (SELECT stop IS NULL AND outcome IS NULL FROM turns WHERE id = w.turn_id)""",
        task=run.task_id,
        run=run.id,
    )
    return work


def settle(tx: Tx, work: Work, pushed: Pushed | None) -> None:
    tx.update(Work, work, awaited=False, **(vars(pushed) if pushed else {}))
    ready_queue.refresh(tx, work.task_id)


def stop_waiting(tx: Tx, run: Run) -> None:
    """Its runner is gone. If it comes back, its work is still recorded."""
    if work := in_hand(tx, run):
        settle(tx, work, None)


def unlanded(tx: Tx, task_id: str, limit: int = MOST_BRANCHES) -> list[Pushed]:
    """The newest first."""
    rows = tx.all(
        """SELECT branch, head FROM works WHERE task_id = :id AND NOT spent AND head IS NOT NULL
           ORDER BY id DESC LIMIT :limit""",
        id=task_id,
        limit=limit,
    )
    return [Pushed(**vars(row)) for row in rows]


def latest(tx: Tx, task_id: str) -> Pushed | None:
    return next(iter(unlanded(tx, task_id, 1)), None)


def is_left(tx: Tx, task_id: str) -> bool:
    """The task has work that is not on the base, or may be about to. Only a person can then close it."""
    statement = """SELECT 1 FROM works WHERE task_id = :id AND NOT spent AND (head IS NOT NULL OR awaited)
                   ORDER BY id DESC LIMIT 1"""
    return bool(tx.value(statement, id=task_id))


def spend(tx: Tx, task_id: str) -> None:
    """The task's next run starts on the base."""
    tx.run("UPDATE works SET spent = TRUE WHERE task_id = :id AND NOT spent", id=task_id)
