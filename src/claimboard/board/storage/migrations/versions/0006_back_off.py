"""When a task is offered again to the agent that gave it back, and how long a failing runner waits."""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("runs", sa.Column("retry_at", sa.Float(), nullable=True))
    is_set = sa.text("retry_at IS NOT NULL")
    op.create_index(
        "runs_by_retry", "runs", ["agent_id", "retry_at"], sqlite_where=is_set, postgresql_where=is_set
    )
    op.add_column("runners", sa.Column("failures", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("runners", sa.Column("resumes_at", sa.Float(), nullable=False, server_default="0"))
    op.add_column("runners", sa.Column("reported", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("runners", sa.Column("trouble", sa.String(), nullable=True))
