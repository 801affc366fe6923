"""The timers of a project's landing queue."""

import json
from typing import Any

from claimboard.board.code import batches
from claimboard.board.core import projects, turns
from claimboard.board.storage.tables.code import Batch, Project
from claimboard.board.storage.transaction import Tx
from claimboard.board.timers.timer import Timeline, Timer


def _facts(tx: Tx, project_id: str) -> dict[str, Any] | None:
    project: Project | None = tx.first("SELECT * FROM projects WHERE id = :id", id=project_id)
    if project is None:
        return None
    batch: Batch | None = tx.first(
        "SELECT * FROM batches WHERE project_id = :id ORDER BY id DESC LIMIT 1", id=project_id
    )
    return {
        "id": project.id,
        "workspace_id": project.workspace_id,
        "revision": project.revision,
        "is_ready": batches.is_ready(tx, project),
        "trouble": project.trouble,
        "batch": batch
        and {
            "id": batch.id,
            "tasks": json.loads(batch.task_keys),
            "state": batch.outcome or ("trying" if turns.on_job(tx, batch.id) else "offered"),
        },
    }


TIMERS = (
    Timer(
        "retry_at",
        "SELECT id, workspace_id, retry_at AS due_at FROM projects WHERE retry_at IS NOT NULL",
        batches.retry_if_due,
    ),
    Timer(
        "notice_at",
        "SELECT id, workspace_id, notice_at AS due_at FROM projects WHERE notice_at IS NOT NULL",
        projects.notify_if_due,
    ),
)
LANDINGS = Timeline(
    "landing",
    _facts,
    TIMERS,
    unfinished=f"{batches.WITH_WORK} UNION SELECT project_id, workspace_id FROM batches WHERE ended_at IS NULL",
)
