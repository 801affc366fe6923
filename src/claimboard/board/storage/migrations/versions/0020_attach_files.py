"""Keeps the files that are attached to tasks."""

import sqlalchemy as sa
from alembic import op

revision = "0020"
down_revision = "0019"


def upgrade() -> None:
    references = {"workspace_id": "workspaces", "task_id": "tasks", "run_id": "runs", "author_id": "members"}
    op.create_table(
        "attachments",
        *(
            sa.Column(name, sa.String(), nullable=name in ("task_id", "run_id"))
            for name in ("id", *references, "name", "media_type", "sha256")
        ),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="attachments_pk"),
        *(_reference("attachments", column, table) for column, table in references.items()),
    )
    op.create_index("attachments_by_task", "attachments", ["task_id", "id"])
    op.create_index("attachments_by_workspace", "attachments", ["workspace_id", "id", "size"])
    loose = sa.text("task_id IS NULL")
    op.create_index(
        "loose_attachments",
        "attachments",
        ["workspace_id", "created_at"],
        sqlite_where=loose,
        postgresql_where=loose,
    )
    op.create_table(
        "attachment_parts",
        sa.Column("id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=True),
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("attachment_id", sa.String(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id", name="attachment_parts_pk"),
        _reference("attachment_parts", "workspace_id", "workspaces"),
        _reference("attachment_parts", "attachment_id", "attachments"),
    )
    op.create_index("attachment_parts_in_order", "attachment_parts", ["attachment_id", "id"])


def _reference(table: str, column: str, other: str) -> sa.ForeignKeyConstraint:
    return sa.ForeignKeyConstraint([column], [f"{other}.id"], name=f"{table}_{column}_fk")
