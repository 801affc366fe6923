"""Indexes for searches with several filters, and for claims within a project and a label or behind a spent tree."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("task_labels", sa.Column("status", sa.String(), nullable=False, server_default=""))
    op.execute("UPDATE task_labels SET status = (SELECT status FROM tasks WHERE id = task_labels.task_id)")
    op.create_index("task_labels_by_status", "task_labels", ["workspace_id", "label", "status", "number"])
    _partial_index(
        "tasks_by_parent_status", "tasks", ["parent_id", "status", "number"], "parent_id IS NOT NULL"
    )
    _partial_index("decisions", "notes", ["workspace_id", "id"], "kind = 'decision'")
    if op.get_context().dialect.name == "sqlite":
        # FTS5 skips through a common word's matches only a page at a time.
        op.execute("INSERT INTO search_index (search_index, rank) VALUES ('pgsz', 256)")
        op.execute("INSERT INTO search_index (search_index) VALUES ('rebuild')")

    op.drop_index("ready_order")
    op.execute(
        """INSERT INTO ready_tasks (workspace_id, task_id, lane, reserved_for, priority, due_order, position)
           SELECT r.workspace_id, r.task_id, 'project:' || t.project || '\t' || r.lane,
                  r.reserved_for, r.priority, r.due_order, r.position
           FROM ready_tasks r JOIN tasks t ON t.id = r.task_id
           WHERE substr(r.lane, 1, 6) = 'label:' AND t.project IS NOT NULL"""
    )
    op.add_column(
        "ready_tasks", sa.Column("set_aside", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.create_index(
        "ready_order",
        "ready_tasks",
        ["workspace_id", "lane", "reserved_for", "set_aside", "priority", "due_order", "position"],
    )
    op.create_index("tree_tasks_by_tree", "tree_tasks", ["tree_id"])

    op.drop_index("open_items_by_task")
    _partial_index("open_items_by_task", "inbox_items", ["task_id", "kind", "id"], "closed_at IS NULL")

    # So that a process of the earlier release, if one was left running, fails rather than writes half a summary.
    for table, column in (("task_labels", "status"), ("ready_tasks", "set_aside")):
        with op.batch_alter_table(table) as batch:
            batch.alter_column(column, server_default=None)


def _partial_index(name: str, table: str, columns: list[str], where: str) -> None:
    op.create_index(name, table, columns, sqlite_where=sa.text(where), postgresql_where=sa.text(where))
