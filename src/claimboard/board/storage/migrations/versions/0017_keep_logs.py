"""Keeps the logs of runs and threads."""

import sqlalchemy as sa
from alembic import op

revision = "0017"
down_revision = "0016"


def upgrade() -> None:
    op.create_table(
        "log_chunks",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=True),
        sa.Column("log_id", sa.String(), nullable=False),
        *(sa.Column(name, sa.BigInteger(), nullable=False) for name in ("start", "stop", "weight")),
        sa.Column("doing", sa.String()),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("entries", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="log_chunks_pk"),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name="log_chunks_workspace_id_fk"),
    )
    op.create_index("log_chunks_by_start", "log_chunks", ["log_id", "start"], unique=True)
    op.create_index("log_chunks_by_weight", "log_chunks", ["log_id", "weight"])
    op.create_index("log_chunks_by_age", "log_chunks", ["created_at"])
    op.add_column("turns", sa.Column("log_id", sa.String()))
    op.add_column("turns", sa.Column("logged", sa.Integer(), nullable=False, server_default="0"))
    has_one = sa.text("log_id IS NOT NULL")
    op.create_index("turns_by_log", "turns", ["log_id", "id"], sqlite_where=has_one, postgresql_where=has_one)
