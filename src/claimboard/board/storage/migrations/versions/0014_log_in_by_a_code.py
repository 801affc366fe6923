"""Keeps the logins that wait for a person's confirmation, and the address at which the server last started."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_table(
        "logins",
        *(
            sa.Column(name, sa.String(), nullable=False)
            for name in ("id", "code", "machine", "address", "state")
        ),
        *(sa.Column(name, sa.Float(), nullable=False) for name in ("created_at", "expires_at")),
        sa.PrimaryKeyConstraint("id", name="logins_pk"),
        sa.UniqueConstraint("code", name="logins_code_uq"),
    )
    op.create_index("logins_by_expiry", "logins", ["expires_at"])
    op.create_table(
        "server_addresses",
        sa.Column("url", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("url", name="server_addresses_pk"),
    )
