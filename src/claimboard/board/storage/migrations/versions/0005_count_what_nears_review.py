"""Tasks in verifying that are bound for a person count towards the attention limit, and proposals do not."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.add_column("tasks", sa.Column("review_foreseen_at", sa.Float()))
    op.execute(
        """UPDATE tasks SET review_foreseen_at = moved_at
           WHERE status = 'verifying' AND (needs_review OR relayed OR rework_note IS NOT NULL)"""
    )
    _partial_index(
        "tasks_nearing_review",
        "tasks",
        ["workspace_id", "status"],
        "status = 'verifying' AND review_foreseen_at IS NOT NULL",
    )
    op.drop_index("open_items_that_count")
    for name, condition in (
        ("open_items_that_count", "kind <> 'proposal' AND kind <> 'notice'"),
        ("items_put_off", "later_until IS NOT NULL"),
    ):
        _partial_index(name, "inbox_items", ["workspace_id", "id"], f"closed_at IS NULL AND {condition}")


def _partial_index(name: str, table: str, columns: list[str], where: str) -> None:
    op.create_index(name, table, columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))
