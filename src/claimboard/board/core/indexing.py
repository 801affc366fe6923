"""Keeps the ready queue, the labels and the words in line with the tasks, without holding the write lock for long.

One change can reach any number of tasks, through their dependents and subtasks. So the work is cut into short jobs.
Those for which a transaction has no time are stored, and done in further transactions before its call is answered.
A long text's words are always stored, and come last, with a transaction for each step.
"""

import json
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from claimboard.board.basics.refusals import Refusal
from claimboard.board.core import labels, ready_queue, words
from claimboard.board.storage.store import Store
from claimboard.board.storage.tables.tasks import IndexJob, Note, Task, TaskLabel
from claimboard.board.storage.transaction import Tx

SECONDS = 0.04  # No job starts in a transaction that is older.
TASKS_PER_JOB = 5  # Each may inherit thousands of dependencies, and be in a hundred lanes of the queue.
# Before and after each write of a long text. That is all the merging it causes, however large the index is.
MOST_MERGES = 10
LONG_TEXT = "long_text"  # The step of a job that changes nothing but the full-text index.
NEXT_SHORT_JOB = (
    f"SELECT id FROM index_jobs WHERE workspace_id = :workspace AND step <> '{LONG_TEXT}' ORDER BY id LIMIT 1"
)
STRANDED_SECONDS = 1


class Job(NamedTuple):
    step: str
    task_id: str  # Or a decision's id.
    reached: str = ""  # The last of those that an earlier job dealt with. For a long text, the merges so far.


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


def of_decisions(tx: Tx, *note_ids: str) -> None:
    _do(tx, (Job("decision", id) for id in note_ids))


def put_off(tx: Tx) -> None:
    """For a transaction that has much else to do: its jobs are all stored."""
    tx.sequel = catch_up


def has_time(tx: Tx, seconds: float) -> bool:
    """Once a job is stored, so are all later ones, which keeps them in order."""
    return tx.sequel is None and tx.age <= seconds


def catch_up(tx: Tx) -> bool:
    """Does some of the stored jobs. False once there is none left."""
    has_worked = False
    while stored := tx.first(
        f"DELETE FROM index_jobs WHERE id = ({NEXT_SHORT_JOB}) RETURNING step, task_id, reached"
    ):
        _store(tx, STEPS[stored.step](tx, Job(**vars(stored))))
        tx.wake(tx.workspace_id)
        has_worked = True
        if tx.age > SECONDS:
            return True
    long_text = tx.first("SELECT * FROM index_jobs WHERE workspace_id = :workspace ORDER BY id LIMIT 1")
    if long_text and not has_worked:
        _advance(tx, long_text)
    return long_text is not None


def _advance(tx: Tx, long_text: IndexJob) -> None:
    """It keeps its place, or many long texts would be written first, and FTS5 would merge them all in one go."""
    merges = int(long_text.reached or 0)
    if merges < MOST_MERGES and words.merge(tx):
        tx.update(IndexJob, long_text, reached=str(merges + 1))
    elif words.index_long(tx, long_text.task_id):
        tx.update(IndexJob, long_text, reached="")
    else:
        tx.run("DELETE FROM index_jobs WHERE id = :id", id=long_text.id)


class Stranded:
    """Finds the jobs whose call was cut off, or whose server died: they have not moved since the last look.

    To help a call that is still at work would fill the rests in which others get the lock.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._seen: list[Any] = []

    async def finish(self) -> float | None:
        """Gives the time after which to look again, if that is sooner than usual."""
        earlier, self._seen = self._seen, await self._store.read(None, _backlogs)
        for backlog in self._seen:
            if backlog in earlier:
                await self._store.write_until_done(backlog.workspace_id, catch_up)
        return STRANDED_SECONDS if self._seen else None


def _backlogs(tx: Tx) -> list[Any]:
    return tx.all(
        """SELECT workspace_id, count(*) AS jobs, max(id) AS newest, max(reached) AS reached
           FROM index_jobs GROUP BY workspace_id"""
    )


def require_caught_up(tx: Tx) -> None:
    if tx.value(NEXT_SHORT_JOB):
        raise Refusal(
            "unavailable",
            "A change to very many tasks is still reaching the ready queue.",
            "Call again in a second.",
            retry_after_seconds=1,
        )


def _do(tx: Tx, jobs: Iterable[Job]) -> None:
    left = deque(jobs)
    while left and left[0].step != LONG_TEXT and has_time(tx, SECONDS):
        job = left.popleft()
        left += STEPS[job.step](tx, job)
    if left:
        _store(tx, left)
        put_off(tx)


def _store(tx: Tx, jobs: Iterable[Job]) -> None:
    tx.insert_many(IndexJob, [job._asdict() for job in jobs])


def _fields(tx: Tx, job: Job) -> list[Job]:
    ready_queue.refresh(tx, job.task_id)
    return _terms(tx, job)


def _terms(tx: Tx, job: Job) -> list[Job]:
    task = tx.get(Task, job.task_id)
    tx.run("DELETE FROM task_labels WHERE task_id = :id", id=task.id)
    tx.insert_many(TaskLabel, labels.rows(task, json.loads(task.labels)))
    return _words(tx, task.id, words.of_task(task))


def _decision(tx: Tx, job: Job) -> list[Job]:
    return _words(tx, job.task_id, words.of_decision(tx.get(Note, job.task_id)))


def _words(tx: Tx, subject_id: str, text: str) -> list[Job]:
    return [] if words.index(tx, subject_id, text) else [Job(LONG_TEXT, subject_id)]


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
    "decision": _decision,
    "dependents": _dependents,
    "subtasks": _subtasks,
}
