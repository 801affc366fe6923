"""The address of an imported task's source. GitHub's issues were already told apart by theirs."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("tasks", sa.Column("source_url", sa.String()))
    op.execute(
        """UPDATE tasks SET source_url = o.origin FROM task_origins o
           WHERE o.task_id = tasks.id AND o.origin LIKE 'https://%/issues/%' AND o.origin NOT LIKE '% %'"""
    )
