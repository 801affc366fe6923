"""Which questions ask for permission, and which of their answers have been acted on."""

import sqlalchemy as sa
from alembic import op

revision = "0019"
down_revision = "0018"


def upgrade() -> None:
    for name in ("is_permission", "used"):
        op.add_column("questions", sa.Column(name, sa.Boolean(), nullable=False, server_default=sa.false()))
