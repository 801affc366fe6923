"""Keeps the ready queue, the labels and the words in line with the tasks, without holding the write lock for long.

One change can reach any number of tasks, through their dependents and subtasks. So the work is cut into short jobs.
Those for which a transaction has no time are stored, and done in further transactions before its call is answered.
"""

import json
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from claimboard.board.basics.refusals import Refusal
from claimboard.board.core import labels, ready_queue, words
from claimboard.board.storage.store import Store
from claimboard.board.storage.tables.tasks import IndexJob, Task, TaskLabel
from claimboard.board.storage.transaction import Tx

SECONDS = 0.04  # No job starts in a transaction that is older.
TASKS_PER_JOB = 5  # Each may inherit thousands of dependencies, and be in a hundred lanes of the queue.


class Job(NamedTuple):
    step: str
    task_id: str
    reached: str = ""  # The last of those that an earlier job dealt with.


def of_fields(tx: Tx, *task_ids: str) -> None:
    _do(tx, (Job("fields", id) for id in task_ids))


def of_terms(tx: Tx, *task_ids: str) -> None:
    """Their labels and words, and not their place in the ready queue."""
    _do(tx, (Job("terms", id) for id in task_ids))


def of_dependents(tx: Tx, task_id: str) -> None:
    _do(tx, [Job("dependents", task_id)])


def of_subtasks(tx: Tx, *task_ids: str) -> None:
    """At every level below these tasks."""
    _do(tx, (Job("subtasks", id) for id in task_ids))


def index(tx: Tx, task: Task) -> None:
    """Brings the label, search and ready indexes into line with a task's fields."""
    _index_terms(tx, task)
    ready_queue.refresh(tx, task.id)


def _index_terms(tx: Tx, task: Task) -> None:
    tx.run("DELETE FROM task_labels WHERE task_id = :id", id=task.id)
    tx.insert_many(TaskLabel, labels.rows(task, json.loads(task.labels)))
    words.index(tx, task.id, words.of_task(task))


def catch_up(tx: Tx) -> bool:
    """Does some of the stored jobs. False once there is none left."""
    while stored := tx.first(
        """DELETE FROM index_jobs WHERE id = (SELECT min(id) FROM index_jobs WHERE workspace_id = :workspace)
           RETURNING step, task_id, reached"""
    ):
        _store(tx, STEPS[stored.step](tx, Job(**vars(stored))))
        tx.wake(tx.workspace_id)
        if tx.age > SECONDS:
            return True
    return False


async def finish_stranded(store: Store) -> None:
    """Does the jobs whose call was cut off, or whose server died."""
    for workspace_id in await store.read(
        None, lambda tx: tx.column("SELECT DISTINCT workspace_id FROM index_jobs")
    ):
        await store.write_until_done(workspace_id, catch_up)


def require_caught_up(tx: Tx) -> None:
    if tx.value("SELECT 1 FROM index_jobs WHERE workspace_id = :workspace LIMIT 1"):
        raise Refusal(
            "unavailable",
            "A change to very many tasks is still reaching the ready queue.",
            "Call again in a second.",
            retry_after_seconds=1,
        )


def _do(tx: Tx, jobs: Iterable[Job]) -> None:
    left = deque(jobs)
    while left and tx.age <= SECONDS:
        job = left.popleft()
        left += STEPS[job.step](tx, job)
    if left:
        _store(tx, left)
        tx.sequel = catch_up


def _store(tx: Tx, jobs: Iterable[Job]) -> None:
    tx.insert_many(IndexJob, [job._asdict() for job in jobs])


def _fields(tx: Tx, job: Job) -> list[Job]:
    task = tx.first("SELECT * FROM tasks WHERE id = :id", id=job.task_id)
    if words.make_room(tx, task):
        return [job]
    index(tx, task)
    return []


def _terms(tx: Tx, job: Job) -> list[Job]:
    _index_terms(tx, tx.get(Task, job.task_id))
    return []


def _dependents(tx: Tx, job: Job) -> list[Job]:
    rows = (
        "task_id AS id, task_id AS place FROM dependencies WHERE depends_on_id = :id AND task_id > :reached"
    )
    return _refresh_next(tx, job, rows, job.reached)


def _subtasks(tx: Tx, job: Job) -> list[Job]:
    rows = "id, number AS place FROM tasks WHERE parent_id = :id AND number > :reached"
    return _refresh_next(tx, job, rows, int(job.reached or 0))


def _refresh_next(tx: Tx, job: Job, rows: str, reached: Any) -> list[Job]:
    found = tx.all(
        f"""SELECT id, place, (SELECT 1 FROM tasks WHERE parent_id = n.id LIMIT 1) AS has_subtasks
            FROM (SELECT {rows} ORDER BY place LIMIT {TASKS_PER_JOB}) AS n ORDER BY place""",
        id=job.task_id,
        reached=reached,
    )
    ready_queue.refresh(tx, *(task.id for task in found))
    rest = [job._replace(reached=str(found[-1].place))] if len(found) == TASKS_PER_JOB else []
    return [*rest, *(Job("subtasks", task.id) for task in found if task.has_subtasks)]


# Each gives the jobs that follow from it. These names are stored, and a later release may have to finish them.
STEPS: dict[str, Callable[[Tx, Job], list[Job]]] = {
    "fields": _fields,
    "terms": _terms,
    "dependents": _dependents,
    "subtasks": _subtasks,
}
