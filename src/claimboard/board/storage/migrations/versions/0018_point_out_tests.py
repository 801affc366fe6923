"""What a review points out about a change: that it touches tests, or claimboard.toml."""

import sqlalchemy as sa
from alembic import op

revision = "0018"
down_revision = "0017"


def upgrade() -> None:
    op.add_column("changes", sa.Column("test_files", sa.Integer(), nullable=False, server_default="0"))
    op.add_column(
        "changes", sa.Column("edits_config", sa.Boolean(), nullable=False, server_default=sa.false())
    )
