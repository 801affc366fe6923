"""Subtasks inherit their ancestors' dependencies, backlog and drop. People are told of each cycle that this makes."""

import time
from typing import Any

import sqlalchemy as sa
from alembic import op

from claimboard.board.basics import task_graph
from claimboard.board.storage.ids import new_id

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column(
        "dependencies", sa.Column("on_own_subtask", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_table(
        "index_jobs",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column(
            "id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=True, nullable=False
        ),
        sa.Column("step", sa.String(), nullable=False),
        sa.Column("task_id", sa.String(), nullable=False),
        sa.Column("reached", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("index_jobs_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("index_jobs_pk")),
    )
    op.create_index("index_jobs_in_order", "index_jobs", ["workspace_id", "id"])
    if op.get_context().dialect.name == "postgresql":
        # Whichever write fills this list empties it, and the usual 4 MB would hold the lock for half a second.
        op.execute("ALTER INDEX search_index SET (gin_pending_list_limit = 256)")
        op.execute("SELECT gin_clean_pending_list('search_index')")

    tasks = {row.id: row for row in _run("SELECT id, parent_id, number, status, workspace_id FROM tasks")}
    parents = {id: task.parent_id for id, task in tasks.items()}
    links = [(waiter, awaited) for waiter, awaited in _run("SELECT task_id, depends_on_id FROM dependencies")]
    for waiter, awaited in links:
        if task_graph.is_on_own_subtask(parents, waiter, awaited):
            marking = (
                "UPDATE dependencies SET on_own_subtask = TRUE WHERE task_id = :a AND depends_on_id = :b"
            )
            _run(marking, a=waiter, b=awaited)
    op.execute(
        """DELETE FROM ready_tasks WHERE task_id IN (
               WITH RECURSIVE held(id) AS (
                   SELECT id FROM tasks WHERE status IN ('backlog', 'dropped')
                   UNION SELECT d.task_id FROM dependencies d JOIN tasks b ON b.id = d.depends_on_id
                         WHERE NOT d.on_own_subtask AND b.status <> 'done'
                   UNION SELECT t.id FROM held JOIN tasks t ON t.parent_id = held.id)
               SELECT id FROM held)"""
    )

    closed = {id for id, task in tasks.items() if task.status in ("done", "dropped")}
    for group in task_graph.deadlocks(parents, links, closed):
        first = min((tasks[id] for id in group), key=lambda task: task.number)
        _run(
            """INSERT INTO inbox_items (workspace_id, id, kind, task_id, text, created_at)
               VALUES (:workspace, :id, 'notice', :task, :text, :now)""",
            workspace=first.workspace_id,
            id=new_id("ntc"),
            task=first.id,
            text=task_graph.describe(tasks[id].number for id in group),
            now=time.time(),
        )


def _run(statement: str, **values: object) -> Any:
    return op.get_bind().execute(sa.text(statement), values)
