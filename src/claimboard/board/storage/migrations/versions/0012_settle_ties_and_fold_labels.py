"""A task's number settles a tie of positions, and labels are matched in any letter case."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

PLACE = ["priority", "due_order", "position", "number"]


def upgrade() -> None:
    for name in ("tasks_by_column", "tasks_by_project_column", "ready_order"):
        op.drop_index(name)
    op.add_column("ready_tasks", sa.Column("number", sa.Integer(), nullable=False, server_default="0"))
    op.execute("UPDATE ready_tasks SET number = (SELECT number FROM tasks WHERE id = ready_tasks.task_id)")
    op.add_column("task_labels", sa.Column("spelling", sa.String(), nullable=False, server_default=""))
    op.execute("UPDATE task_labels SET spelling = label")
    _fold_labels()

    op.create_index("tasks_by_column", "tasks", ["workspace_id", "status", *PLACE])
    has_project = sa.text("project IS NOT NULL")
    op.create_index(
        "tasks_by_project_column",
        "tasks",
        ["workspace_id", "project", "status", *PLACE],
        sqlite_where=has_project,
        postgresql_where=has_project,
    )
    op.create_index(
        "ready_order", "ready_tasks", ["workspace_id", "lane", "reserved_for", "set_aside", *PLACE]
    )


def _fold_labels() -> None:
    tasks = op.get_bind().execute(sa.text("SELECT id, project, labels FROM tasks WHERE labels <> '[]'")).all()
    labelled = [(id, project, json.loads(labels)) for id, project, labels in tasks]
    _fold("task_labels", "label", [(id, "", labels) for id, _, labels in labelled])
    lanes = [(id, "label:", labels) for id, _, labels in labelled]
    lanes += [(id, f"project:{project}\tlabel:", labels) for id, project, labels in labelled if project]
    _fold("ready_tasks", "lane", lanes)


def _fold(table: str, column: str, tasks: list[tuple[str, str, list[str]]]) -> None:
    """Each task comes with what stands before a label in the column. Of labels that become one, the last stays."""
    twins, renamed = [], []
    for id, prefix, labels in tasks:
        kept = {label.casefold(): label for label in labels}
        twins += [{"id": id, "old": prefix + label} for label in labels if label not in kept.values()]
        renamed += [
            {"id": id, "old": prefix + label, "new": prefix + key}
            for key, label in kept.items()
            if key != label
        ]
    row = f"task_id = :id AND {column} = :old"
    if twins:
        op.get_bind().execute(sa.text(f"DELETE FROM {table} WHERE {row}"), twins)
    if renamed:
        op.get_bind().execute(sa.text(f"UPDATE {table} SET {column} = :new WHERE {row}"), renamed)
