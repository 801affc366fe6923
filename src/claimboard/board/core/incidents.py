"""What went wrong, for the summary. A problem that keeps happening stays one incident."""

from typing import Literal

from claimboard.board.basics.shapes import excerpt
from claimboard.board.core import tasks
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

LONGEST_TEXT = 300


def gist(text: str) -> str:
    """Its first line, as a sentence."""
    line = excerpt(text.strip().partition("\n")[0].strip(), LONGEST_TEXT)
    return f"{line}." if line[-1:].isalnum() else line


def note(
    tx: Tx,
    kind: Literal["failed", "halted"],
    subject_id: str,
    text: str,
    path: str,
    task_id: str | None = None,
) -> None:
    tx.run(
        """INSERT INTO incidents (workspace_id, id, kind, noted_at, task_id, path, text)
           VALUES (:workspace, :id, :kind, :now, :task, :path, :text)
           ON CONFLICT (id) DO UPDATE SET noted_at = excluded.noted_at, text = excluded.text""",
        id=subject_id,
        kind=kind,
        task=task_id,
        path=path,
        text=gist(text),
    )


def of_task(tx: Tx, task: Task, text: str) -> None:
    note(tx, "failed", task.id, text, f"/tasks/{tasks.key(task)}", task.id)


def subject(id: str, problem: str) -> str:
    """For what can have several problems, so that none hides another."""
    return f"{id} {problem}"


def of_agent(tx: Tx, agent_id: str, problem: Literal["waits", "lost"], text: str) -> None:
    note(tx, "halted", subject(agent_id, problem), f"{tx.name_of(agent_id)}: {text}", f"/agents/{agent_id}")
