"""Projects with repositories, and the changes that land in them."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

CHANGE_STATES = "'expected', 'unverified', 'verified', 'queued', 'landed', 'empty', 'failed', 'withdrawn'"
TYPES = {"text": sa.String, "int": sa.Integer, "time": sa.Float, "flag": sa.Boolean}
# Each column has a type, or the table that it refers to. A question mark allows null.
TABLES = {
    "projects": """id:text name:text revision:int created_at:time reviews_all:flag base_tip:text? trouble:text?
        troubled_at:time? retries:int retry_at:time? notice_at:time? notice_id:inbox_items? noticed:text?
        trouble_log:text?""",
    "project_runners": "project_id:projects agent_id:members",
    "works": """id:text task_id:tasks run_id:runs project_id:projects turn_id:text? created_at:time awaited:flag
        spent:flag branch:text? head:text?""",
    "changes": """id:text project_id:projects task_id:tasks run_id:runs receipt_id:receipts reverts_id:changes?
        state:text created_at:time waiting_at:time retry_at:time? took_step:flag reviewed:flag
        failed_alone:flag accepted_by:members?
        step_approved:flag suspected:flag passed_over:flag cleared_at:time? pushing:flag base:text? head:text?
        branch:text? landed_as:text? file_count:int why_review:text trouble:text? paths:text""",
    "diffs": "id:changes files:text patch:text since_patch:text?",
    "batches": """id:text project_id:projects most:int created_at:time ended_at:time? outcome:text?
        change_ids:text task_keys:text""",
}
CHECKS = {
    "changes": {
        "known_change_state": f"state IN ({CHANGE_STATES})",
        "landed_has_a_commit": "state <> 'landed' OR landed_as IS NOT NULL",
    }
}
INDEXES = [
    ("projects_by_name", "projects", "workspace_id name", None),
    ("projects_by_retry", "projects", "retry_at", "retry_at IS NOT NULL"),
    ("projects_by_notice", "projects", "notice_at", "notice_at IS NOT NULL"),
    ("works_by_task", "works", "task_id id", "NOT spent"),
    ("works_by_turn", "works", "turn_id", "turn_id IS NOT NULL"),
    ("awaited_works", "works", "task_id", "awaited"),
    ("changes_by_receipt", "changes", "receipt_id", None),
    ("changes_by_task", "changes", "task_id id", None),
    ("expected_changes", "changes", "task_id", "state = 'expected'"),
    ("unverified_changes", "changes", "project_id waiting_at", "state = 'unverified'"),
    ("queued_changes", "changes", "project_id passed_over waiting_at id", "state = 'queued'"),
    ("changes_being_pushed", "changes", "project_id", "pushing"),
    ("reverts", "changes", "reverts_id", "reverts_id IS NOT NULL"),
    ("one_open_batch_per_project", "batches", "project_id", "ended_at IS NULL"),
    ("batches_by_project", "batches", "project_id id", None),
    ("ended_batches", "batches", "ended_at", "ended_at IS NOT NULL"),
    ("live_turns_by_project", "turns", "project_id", "project_id IS NOT NULL AND ended_at IS NULL"),
    ("one_live_turn_per_job", "turns", "job_id", "job_id IS NOT NULL AND ended_at IS NULL"),
    (
        "tasks_with_feedback",
        "tasks",
        "workspace_id status number",
        "status = 'todo' AND feedback_kind IS NOT NULL",
    ),
]
UNIQUE = ("projects_by_name", "changes_by_receipt", "one_open_batch_per_project", "one_live_turn_per_job")


def upgrade() -> None:
    op.add_column("tasks", sa.Column("returns", sa.Integer(), nullable=False, server_default="0"))
    for column in ("feedback_kind:text?", "feedback_text:text?"):
        op.add_column("tasks", _column(column))
    op.add_column("turns", sa.Column("noticed", sa.Boolean(), nullable=False, server_default=sa.false()))
    for column in ("project_id:text?", "job_id:text?", "troubled_at:time?"):
        op.add_column("turns", _column(column))
    for table, columns in TABLES.items():
        key = ("project_id", "agent_id") if table == "project_runners" else ("id",)
        op.create_table(
            table,
            *(_column(column, table) for column in ("workspace_id:workspaces", *columns.split())),
            sa.PrimaryKeyConstraint(*key, name=f"{table}_pk"),
            *(sa.CheckConstraint(condition, name) for name, condition in CHECKS.get(table, {}).items()),
        )
    for name, table, columns, where in INDEXES:
        partial = sa.text(where) if where else None
        op.create_index(
            name,
            table,
            columns.split(),
            unique=name in UNIQUE,
            sqlite_where=partial,
            postgresql_where=partial,
        )


def _column(declared: str, table: str = "") -> sa.Column[object]:
    name, kind = declared.removesuffix("?").split(":")
    keys = [] if kind in TYPES else [sa.ForeignKey(f"{kind}.id", name=f"{table}_{name}_fk")]
    return sa.Column(name, TYPES.get(kind, sa.String)(), *keys, nullable=declared.endswith("?"))
