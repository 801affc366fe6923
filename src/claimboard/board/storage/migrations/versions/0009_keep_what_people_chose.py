"""Which of a task's fields, and which decisions, are a person's."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

NOTE_INDEXES = {
    "notes_by_task": (["task_id", "kind"], "task_id IS NOT NULL"),
    "notes_by_project": (["workspace_id", "kind", "project"], "project IS NOT NULL"),
    "general_notes": (["workspace_id", "kind"], "project IS NULL AND task_id IS NULL"),
}
ESTIMATES = """events e WHERE e.type = 'task.edited' AND e.data LIKE '%"reviewMinutes"%'"""


def upgrade() -> None:
    op.add_column("tasks", sa.Column("people_chose", sa.String()))
    op.add_column("tasks", sa.Column("estimated_by_person", sa.Boolean()))
    op.execute(
        f"""UPDATE tasks SET estimated_by_person = (
                SELECT (SELECT kind = 'person' FROM members WHERE id = e.actor_id)
                FROM {ESTIMATES} AND e.task_id = tasks.id ORDER BY e.id DESC LIMIT 1)
            WHERE id IN (SELECT e.task_id FROM {ESTIMATES})"""
    )

    op.add_column("notes", sa.Column("by_person", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.execute(
        """UPDATE notes SET by_person = TRUE
           WHERE kind = 'decision' AND author_id IN (SELECT id FROM members WHERE kind = 'person')"""
    )
    for name, (columns, condition) in NOTE_INDEXES.items():
        op.drop_index(name)
        where = sa.text(condition)
        op.create_index(
            name, "notes", [*columns, "by_person", "id"], sqlite_where=where, postgresql_where=where
        )
