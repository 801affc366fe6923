"""Usage, spend limits and pauses."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"

MEASURES = (
    "input_tokens",
    "output_tokens",
    "cached_tokens",
    "cost",
    "estimated",
    "priced",
    "unpriced_tokens",
)


def upgrade() -> None:
    op.add_column("tasks", sa.Column("forgiven_cost", sa.BigInteger()))
    op.add_column("runners", sa.Column("project", sa.String()))
    op.add_column(
        "runners", sa.Column("takes_tasks", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_index("runners_by_workspace", "runners", ["workspace_id", "listening_until"])
    op.add_column(
        "ready_tasks", sa.Column("in_project", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.execute(
        "UPDATE ready_tasks SET in_project = TRUE WHERE task_id IN (SELECT id FROM tasks WHERE project IS NOT NULL)"
    )
    order = "workspace_id lane reserved_for set_aside priority due_order position number"
    _partial_index("ready_outside_projects", "ready_tasks", order, "NOT in_project")

    _create(
        "usage_entries",
        ["id"],
        *_measures(),
        sa.Column(
            "id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=True, nullable=False
        ),
        sa.Column("created_at", sa.Float(), nullable=False),
        _reference("usage_entries", "agent_id", "members", nullable=False),
        *(_reference("usage_entries", f"{name}_id", f"{name}s") for name in ("task", "run", "tree")),
        sa.Column("project", sa.String()),
        sa.Column("model", sa.String(), nullable=False),
    )
    op.create_index("usage_entries_by_time", "usage_entries", ["workspace_id", "created_at"])
    _create(
        "usage_sums",
        ["workspace_id", "dimension", "subject", "hour"],
        *_measures(),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("dimension", "subject")),
        sa.Column("hour", sa.Integer(), nullable=False),
        sa.Column("last_at", sa.Float(), nullable=False),
    )
    _partial_index(
        "usage_sums_by_recency", "usage_sums", "workspace_id dimension last_at subject", "hour = 0"
    )
    _create(
        "usage_reports",
        ["id"],
        *_measures(),
        *(sa.Column(name, sa.String(), nullable=False) for name in ("id", "source_id", "model")),
        sa.Column("updated_at", sa.Float(), nullable=False),
        sa.Column("is_stated", sa.Boolean(), nullable=False),
    )
    op.create_index("usage_reports_by_source", "usage_reports", ["source_id", "model"], unique=True)
    _create(
        "controls",
        ["id"],
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("project", sa.String()),
        *(_reference("controls", name, "members") for name in ("agent_id", "paused_by")),
        *(sa.Column(name, sa.Float()) for name in ("paused_at", "spent_until")),
        *(sa.Column(name, sa.BigInteger()) for name in ("per_day", "per_task")),
        _reference("controls", "notice_id", "inbox_items"),
    )
    op.create_index("controls_by_workspace", "controls", ["workspace_id"])


def _measures() -> list[sa.Column[int]]:
    return [sa.Column(name, sa.BigInteger(), nullable=False) for name in MEASURES]


def _reference(table: str, name: str, target: str, *, nullable: bool = True) -> sa.Column[str]:
    key = sa.ForeignKey(f"{target}.id", name=f"{table}_{name}_fk")
    return sa.Column(name, sa.String(), key, nullable=nullable)


def _create(table: str, key: list[str], *columns: sa.schema.SchemaItem) -> None:
    owner = _reference(table, "workspace_id", "workspaces", nullable=False)
    op.create_table(table, owner, *columns, sa.PrimaryKeyConstraint(*key, name=f"{table}_pk"))


def _partial_index(name: str, table: str, columns: str, where: str) -> None:
    op.create_index(
        name, table, columns.split(), sqlite_where=sa.text(where), postgresql_where=sa.text(where)
    )
