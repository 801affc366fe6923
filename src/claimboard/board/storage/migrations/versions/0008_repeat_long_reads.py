"""A long answer may be kept as the read that gives it, and knows how much its client shows."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"


def upgrade() -> None:
    op.add_column("long_answers", sa.Column("call", sa.String()))
    op.add_column(
        "long_answers", sa.Column("most_bytes", sa.Integer(), nullable=False, server_default="45000")
    )
    op.create_index("long_answers_by_member", "long_answers", ["member_id", "expires_at"])
