"""Keeps the times in which the server was up, so that the rest count against no lease, hold or turn."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.create_table(
        "uptimes",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=True),
        *(sa.Column(name, sa.Float(), nullable=False) for name in ("began_at", "beat_at", "missed_at")),
        sa.PrimaryKeyConstraint("id", name="uptimes_pk"),
    )
    # The earlier release is known to have been up until its last event.
    op.execute(
        """INSERT INTO uptimes (began_at, beat_at, missed_at)
           SELECT 0, created_at, created_at FROM events ORDER BY id DESC LIMIT 1"""
    )
    for table in ("runs", "threads", "credentials"):
        op.add_column(table, sa.Column("restarts", sa.Integer(), nullable=False, server_default="0"))
