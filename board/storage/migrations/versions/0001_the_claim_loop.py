"""The claim loop"""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

FULL_TEXT_INDEX = {
    "sqlite": [
        """CREATE VIRTUAL TABLE search_index USING fts5(
               words, content=search_entries, content_rowid=id, tokenize=ascii, detail=none, columnsize=0)""",
        """CREATE TRIGGER search_index_insert AFTER INSERT ON search_entries BEGIN
               INSERT INTO search_index (rowid, words) VALUES (new.id, new.words);
           END""",
        """CREATE TRIGGER search_index_update AFTER UPDATE ON search_entries WHEN old.words <> new.words BEGIN
               INSERT INTO search_index (search_index, rowid, words) VALUES ('delete', old.id, old.words);
               INSERT INTO search_index (rowid, words) VALUES (new.id, new.words);
           END""",
        """CREATE TRIGGER search_index_delete AFTER DELETE ON search_entries BEGIN
               INSERT INTO search_index (search_index, rowid, words) VALUES ('delete', old.id, old.words);
           END""",
    ],
    "postgresql": [
        "CREATE INDEX search_index ON search_entries USING gin (array_to_tsvector(string_to_array(words, ' ')))",
    ],
}


def upgrade() -> None:
    op.create_table(
        "counters",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("counters_pk")),
    )
    op.create_table(
        "workspaces",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("attention_items", sa.Integer(), nullable=True),
        sa.Column("attention_minutes", sa.Float(), nullable=True),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("workspaces_pk")),
        sa.UniqueConstraint("name", name=op.f("workspaces_name_uq")),
    )
    op.create_table(
        "events",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column(
            "id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=True, nullable=False
        ),
        sa.Column("type", sa.String(), nullable=False),
        sa.Column("actor_id", sa.String(), nullable=True),
        sa.Column("task_id", sa.String(), nullable=True),
        sa.Column("run_id", sa.String(), nullable=True),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("data", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("events_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("events_pk")),
    )
    with op.batch_alter_table("events", schema=None) as batch_op:
        batch_op.create_index(
            "events_by_task",
            ["task_id", "id"],
            unique=False,
            sqlite_where=sa.text("task_id IS NOT NULL"),
            postgresql_where=sa.text("task_id IS NOT NULL"),
        )
        batch_op.create_index(
            "events_by_workspace",
            ["workspace_id", "id"],
            unique=False,
            sqlite_where=None,
            postgresql_where=None,
        )

    op.create_table(
        "idempotent_results",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("expires_at", sa.Float(), nullable=False),
        sa.Column("sealed", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("idempotent_results_workspace_id_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("idempotent_results_pk")),
    )
    with op.batch_alter_table("idempotent_results", schema=None) as batch_op:
        batch_op.create_index(
            "idempotent_results_by_expiry",
            ["expires_at"],
            unique=False,
            sqlite_where=None,
            postgresql_where=None,
        )

    op.create_table(
        "members",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("name_key", sa.String(), nullable=False),
        sa.Column("is_owner", sa.Boolean(), nullable=False),
        sa.Column("email", sa.String(), nullable=True),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("removed_at", sa.Float(), nullable=True),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("members_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("members_pk")),
    )
    with op.batch_alter_table("members", schema=None) as batch_op:
        batch_op.create_index(
            "members_by_name",
            ["workspace_id", "kind", "name_key"],
            unique=True,
            sqlite_where=sa.text("removed_at IS NULL"),
            postgresql_where=sa.text("removed_at IS NULL"),
        )

    op.create_table(
        "outbox",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column(
            "id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=True, nullable=False
        ),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("subject_id", sa.String(), nullable=False),
        sa.Column("step", sa.String(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("due_at", sa.Float(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("outbox_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("outbox_pk")),
        sqlite_autoincrement=True,
    )
    with op.batch_alter_table("outbox", schema=None) as batch_op:
        batch_op.create_index(
            "outbox_by_due_time", ["due_at"], unique=False, sqlite_where=None, postgresql_where=None
        )
        batch_op.create_index(
            "outbox_by_subject", ["subject_id"], unique=False, sqlite_where=None, postgresql_where=None
        )

    op.create_table(
        "search_entries",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column(
            "id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=True, nullable=False
        ),
        sa.Column("subject_id", sa.String(), nullable=False),
        sa.Column("words", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("search_entries_workspace_id_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("search_entries_pk")),
        sa.UniqueConstraint("subject_id", name=op.f("search_entries_subject_id_uq")),
    )
    op.create_table(
        "task_counts",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("project", sa.String(), nullable=False),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("total", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("task_counts_workspace_id_fk")
        ),
        sa.PrimaryKeyConstraint("workspace_id", "project", "status", name=op.f("task_counts_pk")),
    )
    op.create_table(
        "credentials",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("member_id", sa.String(), nullable=False),
        sa.Column("token_hash", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("label", sa.String(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("expires_at", sa.Float(), nullable=True),
        sa.Column("revoked_at", sa.Float(), nullable=True),
        sa.ForeignKeyConstraint(["member_id"], ["members.id"], name=op.f("credentials_member_id_fk")),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("credentials_workspace_id_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("credentials_pk")),
        sa.UniqueConstraint("token_hash", name=op.f("credentials_token_hash_uq")),
    )
    with op.batch_alter_table("credentials", schema=None) as batch_op:
        batch_op.create_index(
            "credentials_by_member", ["member_id"], unique=False, sqlite_where=None, postgresql_where=None
        )

    op.create_table(
        "long_answers",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("member_id", sa.String(), nullable=False),
        sa.Column("expires_at", sa.Float(), nullable=False),
        sa.Column("body", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["member_id"], ["members.id"], name=op.f("long_answers_member_id_fk")),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("long_answers_workspace_id_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("long_answers_pk")),
    )
    with op.batch_alter_table("long_answers", schema=None) as batch_op:
        batch_op.create_index(
            "long_answers_by_expiry", ["expires_at"], unique=False, sqlite_where=None, postgresql_where=None
        )

    op.create_table(
        "tasks",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("title", sa.String(), nullable=False),
        sa.Column("status", sa.String(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("due_at", sa.Float(), nullable=True),
        sa.Column("due_order", sa.Float(), nullable=False),
        sa.Column("position", sa.Float(), nullable=False),
        sa.Column("project", sa.String(), nullable=True),
        sa.Column("labels", sa.String(), nullable=False),
        sa.Column("parent_id", sa.String(), nullable=True),
        sa.Column("reserved_for", sa.String(), nullable=True),
        sa.Column("assignee_id", sa.String(), nullable=True),
        sa.Column("needs_review", sa.Boolean(), nullable=False),
        sa.Column("review_minutes", sa.Float(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("relayed", sa.Boolean(), nullable=False),
        sa.Column("receipt_id", sa.String(), nullable=True),
        sa.Column("created_by", sa.String(), nullable=False),
        sa.Column("made_by_person", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("moved_at", sa.Float(), nullable=False),
        sa.Column("checks", sa.String(), nullable=False),
        sa.Column("rework_note", sa.String(), nullable=True),
        sa.Column("description", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["assignee_id"], ["members.id"], name=op.f("tasks_assignee_id_fk")),
        sa.ForeignKeyConstraint(["created_by"], ["members.id"], name=op.f("tasks_created_by_fk")),
        sa.ForeignKeyConstraint(["parent_id"], ["tasks.id"], name=op.f("tasks_parent_id_fk")),
        sa.ForeignKeyConstraint(["reserved_for"], ["members.id"], name=op.f("tasks_reserved_for_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("tasks_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("tasks_pk")),
    )
    with op.batch_alter_table("tasks", schema=None) as batch_op:
        batch_op.create_index(
            "open_subtasks",
            ["parent_id"],
            unique=False,
            sqlite_where=sa.text("parent_id IS NOT NULL AND status NOT IN ('done', 'dropped')"),
            postgresql_where=sa.text("parent_id IS NOT NULL AND status NOT IN ('done', 'dropped')"),
        )
        batch_op.create_index(
            "tasks_by_assignee",
            ["assignee_id", "number"],
            unique=False,
            sqlite_where=sa.text("assignee_id IS NOT NULL"),
            postgresql_where=sa.text("assignee_id IS NOT NULL"),
        )
        batch_op.create_index(
            "tasks_by_column",
            ["workspace_id", "status", "priority", "due_order", "position"],
            unique=False,
            sqlite_where=None,
            postgresql_where=None,
        )
        batch_op.create_index(
            "tasks_by_due_date",
            ["workspace_id", "due_at"],
            unique=False,
            sqlite_where=sa.text("due_at IS NOT NULL AND status NOT IN ('done', 'dropped')"),
            postgresql_where=sa.text("due_at IS NOT NULL AND status NOT IN ('done', 'dropped')"),
        )
        batch_op.create_index(
            "tasks_by_number",
            ["workspace_id", "number"],
            unique=True,
            sqlite_where=None,
            postgresql_where=None,
        )
        batch_op.create_index(
            "tasks_by_parent",
            ["parent_id", "number"],
            unique=False,
            sqlite_where=sa.text("parent_id IS NOT NULL"),
            postgresql_where=sa.text("parent_id IS NOT NULL"),
        )
        batch_op.create_index(
            "tasks_by_project",
            ["workspace_id", "project", "number"],
            unique=False,
            sqlite_where=sa.text("project IS NOT NULL"),
            postgresql_where=sa.text("project IS NOT NULL"),
        )
        batch_op.create_index(
            "tasks_by_project_column",
            ["workspace_id", "project", "status", "priority", "due_order", "position"],
            unique=False,
            sqlite_where=sa.text("project IS NOT NULL"),
            postgresql_where=sa.text("project IS NOT NULL"),
        )
        batch_op.create_index(
            "tasks_by_project_recency",
            ["workspace_id", "project", "status", "moved_at"],
            unique=False,
            sqlite_where=sa.text("project IS NOT NULL AND NOT (status NOT IN ('done', 'dropped'))"),
            postgresql_where=sa.text("project IS NOT NULL AND NOT (status NOT IN ('done', 'dropped'))"),
        )
        batch_op.create_index(
            "tasks_by_recency",
            ["workspace_id", "status", "moved_at"],
            unique=False,
            sqlite_where=sa.text("NOT (status NOT IN ('done', 'dropped'))"),
            postgresql_where=sa.text("NOT (status NOT IN ('done', 'dropped'))"),
        )
        batch_op.create_index(
            "tasks_by_status",
            ["workspace_id", "status", "number"],
            unique=False,
            sqlite_where=None,
            postgresql_where=None,
        )

    op.create_table(
        "comments",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column(
            "id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=True, nullable=False
        ),
        sa.Column("task_id", sa.String(), nullable=False),
        sa.Column("author_id", sa.String(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["author_id"], ["members.id"], name=op.f("comments_author_id_fk")),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("comments_task_id_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("comments_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("comments_pk")),
    )
    with op.batch_alter_table("comments", schema=None) as batch_op:
        batch_op.create_index(
            "comments_by_task", ["task_id", "id"], unique=False, sqlite_where=None, postgresql_where=None
        )

    op.create_table(
        "dependencies",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("task_id", sa.String(), nullable=False),
        sa.Column("depends_on_id", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["depends_on_id"], ["tasks.id"], name=op.f("dependencies_depends_on_id_fk")),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("dependencies_task_id_fk")),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("dependencies_workspace_id_fk")
        ),
        sa.PrimaryKeyConstraint("task_id", "depends_on_id", name=op.f("dependencies_pk")),
    )
    with op.batch_alter_table("dependencies", schema=None) as batch_op:
        batch_op.create_index(
            "dependencies_by_blocker",
            ["depends_on_id", "task_id"],
            unique=False,
            sqlite_where=None,
            postgresql_where=None,
        )

    op.create_table(
        "notes",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("task_id", sa.String(), nullable=True),
        sa.Column("project", sa.String(), nullable=True),
        sa.Column("author_id", sa.String(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("reason", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["author_id"], ["members.id"], name=op.f("notes_author_id_fk")),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("notes_task_id_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("notes_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("notes_pk")),
    )
    with op.batch_alter_table("notes", schema=None) as batch_op:
        batch_op.create_index(
            "general_notes",
            ["workspace_id", "kind", "id"],
            unique=False,
            sqlite_where=sa.text("project IS NULL AND task_id IS NULL"),
            postgresql_where=sa.text("project IS NULL AND task_id IS NULL"),
        )
        batch_op.create_index(
            "notes_by_project",
            ["workspace_id", "kind", "project", "id"],
            unique=False,
            sqlite_where=sa.text("project IS NOT NULL"),
            postgresql_where=sa.text("project IS NOT NULL"),
        )
        batch_op.create_index(
            "notes_by_task",
            ["task_id", "kind", "id"],
            unique=False,
            sqlite_where=sa.text("task_id IS NOT NULL"),
            postgresql_where=sa.text("task_id IS NOT NULL"),
        )

    op.create_table(
        "ready_tasks",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("task_id", sa.String(), nullable=False),
        sa.Column("lane", sa.String(), nullable=False),
        sa.Column("reserved_for", sa.String(), nullable=False),
        sa.Column("priority", sa.Integer(), nullable=False),
        sa.Column("due_order", sa.Float(), nullable=False),
        sa.Column("position", sa.Float(), nullable=False),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("ready_tasks_task_id_fk")),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("ready_tasks_workspace_id_fk")
        ),
        sa.PrimaryKeyConstraint("task_id", "lane", name=op.f("ready_tasks_pk")),
    )
    with op.batch_alter_table("ready_tasks", schema=None) as batch_op:
        batch_op.create_index(
            "ready_order",
            ["workspace_id", "lane", "reserved_for", "priority", "due_order", "position"],
            unique=False,
            sqlite_where=None,
            postgresql_where=None,
        )

    op.create_table(
        "runs",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("task_id", sa.String(), nullable=False),
        sa.Column("agent_id", sa.String(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("token_hash", sa.String(), nullable=True),
        sa.Column("lease_expires_at", sa.Float(), nullable=False),
        sa.Column("last_heard_at", sa.Float(), nullable=False),
        sa.Column("silent_since_asking", sa.Boolean(), nullable=False),
        sa.Column("holds", sa.Integer(), nullable=False),
        sa.Column("verifying", sa.Boolean(), nullable=False),
        sa.Column("seen_comment_id", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("ended_at", sa.Float(), nullable=True),
        sa.Column("last_note", sa.String(), nullable=True),
        sa.Column("end_reason", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["agent_id"], ["members.id"], name=op.f("runs_agent_id_fk")),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("runs_task_id_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("runs_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("runs_pk")),
    )
    with op.batch_alter_table("runs", schema=None) as batch_op:
        batch_op.create_index(
            "live_runs_by_agent",
            ["agent_id", "id"],
            unique=False,
            sqlite_where=sa.text("state IN ('active', 'held')"),
            postgresql_where=sa.text("state IN ('active', 'held')"),
        )
        batch_op.create_index(
            "live_runs_by_deadline",
            ["workspace_id", "lease_expires_at"],
            unique=False,
            sqlite_where=sa.text("state IN ('active', 'held')"),
            postgresql_where=sa.text("state IN ('active', 'held')"),
        )
        batch_op.create_index(
            "live_runs_by_token",
            ["token_hash"],
            unique=False,
            sqlite_where=sa.text("state IN ('active', 'held')"),
            postgresql_where=sa.text("state IN ('active', 'held')"),
        )
        batch_op.create_index(
            "one_live_run_per_task",
            ["task_id"],
            unique=True,
            sqlite_where=sa.text("state IN ('active', 'held')"),
            postgresql_where=sa.text("state IN ('active', 'held')"),
        )
        batch_op.create_index(
            "runs_being_verified",
            ["id"],
            unique=False,
            sqlite_where=sa.text("verifying"),
            postgresql_where=sa.text("verifying"),
        )
        batch_op.create_index(
            "runs_by_task", ["task_id", "attempt"], unique=True, sqlite_where=None, postgresql_where=None
        )

    op.create_table(
        "task_labels",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("task_id", sa.String(), nullable=False),
        sa.Column("label", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("task_labels_task_id_fk")),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("task_labels_workspace_id_fk")
        ),
        sa.PrimaryKeyConstraint("task_id", "label", name=op.f("task_labels_pk")),
    )
    with op.batch_alter_table("task_labels", schema=None) as batch_op:
        batch_op.create_index(
            "task_labels_by_label",
            ["workspace_id", "label", "number"],
            unique=False,
            sqlite_where=None,
            postgresql_where=None,
        )

    op.create_table(
        "questions",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("task_id", sa.String(), nullable=False),
        sa.Column("run_id", sa.String(), nullable=False),
        sa.Column("asked_by", sa.String(), nullable=False),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("options", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("collected", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("answered_by", sa.String(), nullable=True),
        sa.Column("answered_at", sa.Float(), nullable=True),
        sa.Column("answer", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["answered_by"], ["members.id"], name=op.f("questions_answered_by_fk")),
        sa.ForeignKeyConstraint(["asked_by"], ["members.id"], name=op.f("questions_asked_by_fk")),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("questions_run_id_fk")),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("questions_task_id_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("questions_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("questions_pk")),
    )
    with op.batch_alter_table("questions", schema=None) as batch_op:
        batch_op.create_index(
            "one_open_question_per_task",
            ["task_id"],
            unique=True,
            sqlite_where=sa.text("state = 'open'"),
            postgresql_where=sa.text("state = 'open'"),
        )
        batch_op.create_index(
            "questions_by_task", ["task_id", "id"], unique=False, sqlite_where=None, postgresql_where=None
        )
        batch_op.create_index(
            "uncollected_questions",
            ["asked_by", "id"],
            unique=False,
            sqlite_where=sa.text("NOT collected"),
            postgresql_where=sa.text("NOT collected"),
        )

    op.create_table(
        "receipts",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("task_id", sa.String(), nullable=False),
        sa.Column("run_id", sa.String(), nullable=False),
        sa.Column("author_id", sa.String(), nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("late", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("checks", sa.String(), nullable=False),
        sa.Column("body", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["author_id"], ["members.id"], name=op.f("receipts_author_id_fk")),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("receipts_run_id_fk")),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("receipts_task_id_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("receipts_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("receipts_pk")),
    )
    with op.batch_alter_table("receipts", schema=None) as batch_op:
        batch_op.create_index(
            "one_receipt_per_completion",
            ["run_id", "digest", "late"],
            unique=True,
            sqlite_where=None,
            postgresql_where=None,
        )
        batch_op.create_index(
            "receipts_by_task", ["task_id", "id"], unique=False, sqlite_where=None, postgresql_where=None
        )

    op.create_table(
        "approvals",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("task_id", sa.String(), nullable=False),
        sa.Column("run_id", sa.String(), nullable=False),
        sa.Column("receipt_id", sa.String(), nullable=False),
        sa.Column("proposed_by", sa.String(), nullable=False),
        sa.Column("approved_by", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("begun", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("expires_at", sa.Float(), nullable=False),
        sa.Column("step", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["approved_by"], ["members.id"], name=op.f("approvals_approved_by_fk")),
        sa.ForeignKeyConstraint(["proposed_by"], ["members.id"], name=op.f("approvals_proposed_by_fk")),
        sa.ForeignKeyConstraint(["receipt_id"], ["receipts.id"], name=op.f("approvals_receipt_id_fk")),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("approvals_run_id_fk")),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("approvals_task_id_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("approvals_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("approvals_pk")),
    )
    with op.batch_alter_table("approvals", schema=None) as batch_op:
        batch_op.create_index(
            "approvals_by_task", ["task_id", "id"], unique=False, sqlite_where=None, postgresql_where=None
        )
        batch_op.create_index(
            "one_open_approval_per_task",
            ["task_id"],
            unique=True,
            sqlite_where=sa.text("state = 'open'"),
            postgresql_where=sa.text("state = 'open'"),
        )
        batch_op.create_index(
            "open_approvals",
            ["workspace_id", "expires_at"],
            unique=False,
            sqlite_where=sa.text("state = 'open'"),
            postgresql_where=sa.text("state = 'open'"),
        )
        batch_op.create_index(
            "open_approvals_by_run",
            ["run_id"],
            unique=False,
            sqlite_where=sa.text("state = 'open'"),
            postgresql_where=sa.text("state = 'open'"),
        )

    op.create_table(
        "inbox_items",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("task_id", sa.String(), nullable=True),
        sa.Column("run_id", sa.String(), nullable=True),
        sa.Column("receipt_id", sa.String(), nullable=True),
        sa.Column("question_id", sa.String(), nullable=True),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("remind_at", sa.Float(), nullable=True),
        sa.Column("later_until", sa.Float(), nullable=True),
        sa.Column("closed_at", sa.Float(), nullable=True),
        sa.ForeignKeyConstraint(["question_id"], ["questions.id"], name=op.f("inbox_items_question_id_fk")),
        sa.ForeignKeyConstraint(["receipt_id"], ["receipts.id"], name=op.f("inbox_items_receipt_id_fk")),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("inbox_items_run_id_fk")),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("inbox_items_task_id_fk")),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("inbox_items_workspace_id_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("inbox_items_pk")),
    )
    with op.batch_alter_table("inbox_items", schema=None) as batch_op:
        batch_op.create_index(
            "open_items",
            ["workspace_id", "id"],
            unique=False,
            sqlite_where=sa.text("closed_at IS NULL"),
            postgresql_where=sa.text("closed_at IS NULL"),
        )
        batch_op.create_index(
            "open_items_by_run",
            ["run_id"],
            unique=False,
            sqlite_where=sa.text("closed_at IS NULL"),
            postgresql_where=sa.text("closed_at IS NULL"),
        )
        batch_op.create_index(
            "open_items_by_task",
            ["task_id"],
            unique=False,
            sqlite_where=sa.text("closed_at IS NULL"),
            postgresql_where=sa.text("closed_at IS NULL"),
        )
        batch_op.create_index(
            "open_items_that_count",
            ["workspace_id", "id"],
            unique=False,
            sqlite_where=sa.text("closed_at IS NULL AND kind <> 'notice'"),
            postgresql_where=sa.text("closed_at IS NULL AND kind <> 'notice'"),
        )

    for statement in FULL_TEXT_INDEX[op.get_bind().dialect.name]:
        op.execute(statement)
