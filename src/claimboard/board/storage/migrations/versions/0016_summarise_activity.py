"""What summaries and their charts are made from."""

import sqlalchemy as sa
from alembic import op

revision = "0016"
down_revision = "0015"


def upgrade() -> None:
    _create(
        "incidents",
        ["id"],
        *(sa.Column(name, sa.String(), nullable=False) for name in ("id", "kind", "path", "text")),
        sa.Column("noted_at", sa.Float(), nullable=False),
        sa.Column("task_id", sa.String(), sa.ForeignKey("tasks.id", name="incidents_task_id_fk")),
    )
    op.create_index("incidents_by_time", "incidents", ["workspace_id", "noted_at"])
    op.create_index("incidents_by_age", "incidents", ["noted_at"])
    _create(
        "finished_counts",
        ["workspace_id", "hour"],
        *(sa.Column(name, sa.Integer(), nullable=False) for name in ("hour", "total")),
    )
    hour = "floor(moved_at / 3600)" if op.get_context().dialect.name == "postgresql" else "moved_at / 3600"
    op.execute(
        f"""INSERT INTO finished_counts (workspace_id, hour, total)
            SELECT workspace_id, CAST({hour} AS integer), count(*) FROM tasks
            WHERE status = 'done' AND moved_at > created_at GROUP BY 1, 2"""
    )
    _create(
        "readers",
        ["id"],
        sa.Column("id", sa.String(), sa.ForeignKey("members.id", name="readers_id_fk"), nullable=False),
        *(sa.Column(name, sa.Float()) for name in ("looked_at", "looked_before_at", "due_at", "sent_at")),
        sa.Column("daily_time", sa.String()),
        sa.Column("timezone", sa.String(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
    )
    _partial_index("readers_by_due_time", "readers", ["due_at"], "due_at IS NOT NULL")
    decided = "closed_at IS NOT NULL AND kind <> 'notice'"
    _partial_index("decided_items", "inbox_items", ["workspace_id", "closed_at"], decided)


def _create(table: str, key: list[str], *columns: sa.schema.SchemaItem) -> None:
    owner = sa.ForeignKey("workspaces.id", name=f"{table}_workspace_id_fk")
    op.create_table(
        table,
        sa.Column("workspace_id", sa.String(), owner, nullable=False),
        *columns,
        sa.PrimaryKeyConstraint(*key, name=f"{table}_pk"),
    )


def _partial_index(name: str, table: str, columns: list[str], where: str) -> None:
    op.create_index(name, table, columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))
