"""The first schema"""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


# Without an index for a prefix's length, FTS5 reads every match before it gives the first.
FULL_TEXT_INDEX = {
    "sqlite": [
        """CREATE VIRTUAL TABLE search_index USING fts5(
               words, content=search_entries, content_rowid=id, tokenize=ascii, detail=none, columnsize=0,
               prefix='1 2 3 4 5 6 7 8 9 10 11 12')""",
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
        "oauth_clients",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("redirect_uris", sa.String(), nullable=False),
        sa.Column("secret_hash", sa.String(), nullable=True),
        sa.Column("fetched_at", sa.Float(), nullable=True),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("approved_at", sa.Float(), nullable=True),
        sa.PrimaryKeyConstraint("id", name=op.f("oauth_clients_pk")),
    )
    op.create_index(
        "unapproved_oauth_clients",
        "oauth_clients",
        ["created_at"],
        sqlite_where=sa.text("approved_at IS NULL"),
        postgresql_where=sa.text("approved_at IS NULL"),
    )
    op.create_table(
        "server_keys",
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("secret", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("name", name=op.f("server_keys_pk")),
    )
    op.create_table(
        "throttles",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("paid_off_at", sa.Float(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("throttles_pk")),
    )
    op.create_index("throttles_by_age", "throttles", ["paid_off_at"])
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
    op.create_index(
        "events_by_task",
        "events",
        ["task_id", "id"],
        sqlite_where=sa.text("task_id IS NOT NULL"),
        postgresql_where=sa.text("task_id IS NOT NULL"),
    )
    op.create_index("events_by_workspace", "events", ["workspace_id", "id"])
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
    op.create_index("idempotent_results_by_expiry", "idempotent_results", ["expires_at"])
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
    op.create_index(
        "members_by_name",
        "members",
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
    op.create_index("outbox_by_due_time", "outbox", ["due_at"])
    op.create_index("outbox_by_subject", "outbox", ["subject_id"])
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
        "agent_profiles",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("attended", sa.Boolean(), nullable=False),
        sa.Column("last_seen_at", sa.Float(), nullable=True),
        sa.Column("turn_thread_id", sa.String(), nullable=True),
        sa.Column("turn_kind", sa.String(), nullable=True),
        sa.Column("turn_ends_at", sa.Float(), nullable=True),
        sa.Column("description", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["members.id"], name=op.f("agent_profiles_id_fk")),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("agent_profiles_workspace_id_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("agent_profiles_pk")),
    )
    op.create_table(
        "credentials",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("member_id", sa.String(), nullable=False),
        sa.Column("token_hash", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("label", sa.String(), nullable=False),
        sa.Column("issued_by", sa.String(), nullable=True),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("expires_at", sa.Float(), nullable=True),
        sa.Column("revoked_at", sa.Float(), nullable=True),
        sa.ForeignKeyConstraint(["issued_by"], ["members.id"], name=op.f("credentials_issued_by_fk")),
        sa.ForeignKeyConstraint(["member_id"], ["members.id"], name=op.f("credentials_member_id_fk")),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("credentials_workspace_id_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("credentials_pk")),
        sa.UniqueConstraint("token_hash", name=op.f("credentials_token_hash_uq")),
    )
    op.create_index(
        "credentials_by_expiry",
        "credentials",
        ["expires_at"],
        sqlite_where=sa.text("expires_at IS NOT NULL"),
        postgresql_where=sa.text("expires_at IS NOT NULL"),
    )
    op.create_index(
        "credentials_by_issuer",
        "credentials",
        ["issued_by", "kind"],
        sqlite_where=sa.text("issued_by IS NOT NULL"),
        postgresql_where=sa.text("issued_by IS NOT NULL"),
    )
    op.create_index("credentials_by_member", "credentials", ["member_id", "kind"])
    op.create_index(
        "credentials_by_revocation",
        "credentials",
        ["revoked_at"],
        sqlite_where=sa.text("revoked_at IS NOT NULL"),
        postgresql_where=sa.text("revoked_at IS NOT NULL"),
    )
    op.create_index(
        "standing_credentials",
        "credentials",
        ["workspace_id", "id"],
        sqlite_where=sa.text("kind IN ('bearer', 'oauth') AND revoked_at IS NULL"),
        postgresql_where=sa.text("kind IN ('bearer', 'oauth') AND revoked_at IS NULL"),
    )
    op.create_table(
        "imports",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("created_by", sa.String(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("touched_at", sa.Float(), nullable=False),
        sa.Column("outcome", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["created_by"], ["members.id"], name=op.f("imports_created_by_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("imports_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("imports_pk")),
    )
    op.create_index(
        "unfinished_imports",
        "imports",
        ["touched_at"],
        sqlite_where=sa.text("state <> 'done'"),
        postgresql_where=sa.text("state <> 'done'"),
    )
    op.create_table(
        "join_links",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("token_hash", sa.String(), nullable=False),
        sa.Column("purpose", sa.String(), nullable=False),
        sa.Column("person_id", sa.String(), nullable=True),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("expires_at", sa.Float(), nullable=False),
        sa.ForeignKeyConstraint(["person_id"], ["members.id"], name=op.f("join_links_person_id_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("join_links_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("join_links_pk")),
        sa.UniqueConstraint("token_hash", name=op.f("join_links_token_hash_uq")),
    )
    op.create_index("join_links_by_expiry", "join_links", ["expires_at"])
    op.create_index("join_links_by_purpose", "join_links", ["workspace_id", "purpose", "id"])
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
    op.create_index("long_answers_by_expiry", "long_answers", ["expires_at"])
    op.create_table(
        "oauth_choices",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("person_id", sa.String(), nullable=False),
        sa.Column("client_name", sa.String(), nullable=False),
        sa.Column("agent_id", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["members.id"], name=op.f("oauth_choices_agent_id_fk")),
        sa.ForeignKeyConstraint(["person_id"], ["members.id"], name=op.f("oauth_choices_person_id_fk")),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("oauth_choices_workspace_id_fk")
        ),
        sa.PrimaryKeyConstraint("person_id", "client_name", name=op.f("oauth_choices_pk")),
    )
    op.create_table(
        "passwords",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("hash", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["members.id"], name=op.f("passwords_id_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("passwords_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("passwords_pk")),
    )
    op.create_index("passwords_by_workspace", "passwords", ["workspace_id"])
    op.create_table(
        "receivers",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("member_id", sa.String(), nullable=True),
        sa.Column("label", sa.String(), nullable=False),
        sa.Column("url", sa.String(), nullable=False),
        sa.Column("secret", sa.String(), nullable=False),
        sa.Column("events", sa.String(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("removed_at", sa.Float(), nullable=True),
        sa.Column("due_at", sa.Float(), nullable=True),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("paused_until", sa.Float(), nullable=True),
        sa.Column("people_were_told", sa.Boolean(), nullable=False),
        sa.Column("last_success_at", sa.Float(), nullable=True),
        sa.Column("last_failure_at", sa.Float(), nullable=True),
        sa.Column("last_failure", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["member_id"], ["members.id"], name=op.f("receivers_member_id_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("receivers_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("receivers_pk")),
    )
    op.create_index(
        "receivers_by_kind",
        "receivers",
        ["workspace_id", "kind", "id"],
        sqlite_where=sa.text("removed_at IS NULL"),
        postgresql_where=sa.text("removed_at IS NULL"),
    )
    op.create_index(
        "receivers_with_work",
        "receivers",
        ["id"],
        sqlite_where=sa.text("due_at IS NOT NULL"),
        postgresql_where=sa.text("due_at IS NOT NULL"),
    )
    op.create_table(
        "runners",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("agent_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("listening_until", sa.Float(), nullable=False),
        sa.ForeignKeyConstraint(["agent_id"], ["members.id"], name=op.f("runners_agent_id_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("runners_workspace_id_fk")),
        sa.PrimaryKeyConstraint("agent_id", "id", name=op.f("runners_pk")),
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
    op.create_index(
        "open_subtasks",
        "tasks",
        ["parent_id"],
        sqlite_where=sa.text("parent_id IS NOT NULL AND status NOT IN ('done', 'dropped')"),
        postgresql_where=sa.text("parent_id IS NOT NULL AND status NOT IN ('done', 'dropped')"),
    )
    op.create_index(
        "tasks_by_assignee",
        "tasks",
        ["assignee_id", "number"],
        sqlite_where=sa.text("assignee_id IS NOT NULL"),
        postgresql_where=sa.text("assignee_id IS NOT NULL"),
    )
    op.create_index(
        "tasks_by_assignee_status",
        "tasks",
        ["assignee_id", "status", "number"],
        sqlite_where=sa.text("assignee_id IS NOT NULL"),
        postgresql_where=sa.text("assignee_id IS NOT NULL"),
    )
    op.create_index(
        "tasks_by_column",
        "tasks",
        ["workspace_id", "status", "priority", "due_order", "position"],
    )
    op.create_index(
        "tasks_by_due_date",
        "tasks",
        ["workspace_id", "due_at", "number"],
        sqlite_where=sa.text("due_at IS NOT NULL AND status NOT IN ('backlog', 'done', 'dropped')"),
        postgresql_where=sa.text("due_at IS NOT NULL AND status NOT IN ('backlog', 'done', 'dropped')"),
    )
    op.create_index("tasks_by_number", "tasks", ["workspace_id", "number"], unique=True)
    op.create_index(
        "tasks_by_parent",
        "tasks",
        ["parent_id", "number"],
        sqlite_where=sa.text("parent_id IS NOT NULL"),
        postgresql_where=sa.text("parent_id IS NOT NULL"),
    )
    op.create_index(
        "tasks_by_project",
        "tasks",
        ["workspace_id", "project", "number"],
        sqlite_where=sa.text("project IS NOT NULL"),
        postgresql_where=sa.text("project IS NOT NULL"),
    )
    op.create_index(
        "tasks_by_project_column",
        "tasks",
        ["workspace_id", "project", "status", "priority", "due_order", "position"],
        sqlite_where=sa.text("project IS NOT NULL"),
        postgresql_where=sa.text("project IS NOT NULL"),
    )
    op.create_index(
        "tasks_by_project_due_date",
        "tasks",
        ["workspace_id", "project", "due_at", "number"],
        sqlite_where=sa.text("due_at IS NOT NULL AND status NOT IN ('backlog', 'done', 'dropped')"),
        postgresql_where=sa.text("due_at IS NOT NULL AND status NOT IN ('backlog', 'done', 'dropped')"),
    )
    op.create_index(
        "tasks_by_project_recency",
        "tasks",
        ["workspace_id", "project", "status", "moved_at"],
        sqlite_where=sa.text("project IS NOT NULL AND NOT (status NOT IN ('done', 'dropped'))"),
        postgresql_where=sa.text("project IS NOT NULL AND NOT (status NOT IN ('done', 'dropped'))"),
    )
    op.create_index(
        "tasks_by_project_status",
        "tasks",
        ["workspace_id", "project", "status", "number"],
        sqlite_where=sa.text("project IS NOT NULL"),
        postgresql_where=sa.text("project IS NOT NULL"),
    )
    op.create_index(
        "tasks_by_recency",
        "tasks",
        ["workspace_id", "status", "moved_at"],
        sqlite_where=sa.text("NOT (status NOT IN ('done', 'dropped'))"),
        postgresql_where=sa.text("NOT (status NOT IN ('done', 'dropped'))"),
    )
    op.create_index(
        "tasks_by_reservation",
        "tasks",
        ["reserved_for", "number"],
        sqlite_where=sa.text("reserved_for IS NOT NULL AND status NOT IN ('done', 'dropped')"),
        postgresql_where=sa.text("reserved_for IS NOT NULL AND status NOT IN ('done', 'dropped')"),
    )
    op.create_index("tasks_by_status", "tasks", ["workspace_id", "status", "number"])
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
    op.create_index("comments_by_task", "comments", ["task_id", "id"])
    op.create_table(
        "deliveries",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column(
            "id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=True, nullable=False
        ),
        sa.Column("receiver_id", sa.String(), nullable=False),
        sa.Column("event_id", sa.BigInteger(), nullable=True),
        sa.Column("event_type", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("due_at", sa.Float(), nullable=False),
        sa.Column("last_attempt_at", sa.Float(), nullable=True),
        sa.Column("outcome", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["receiver_id"], ["receivers.id"], name=op.f("deliveries_receiver_id_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("deliveries_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("deliveries_pk")),
        sqlite_autoincrement=True,
    )
    op.create_index("deliveries_by_age", "deliveries", ["created_at"])
    op.create_index("deliveries_by_receiver", "deliveries", ["receiver_id", "id"])
    op.create_index("deliveries_by_state", "deliveries", ["receiver_id", "state", "id"])
    op.create_index(
        "pending_deliveries",
        "deliveries",
        ["receiver_id", "due_at", "id"],
        sqlite_where=sa.text("state = 'pending'"),
        postgresql_where=sa.text("state = 'pending'"),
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
    op.create_index("dependencies_by_blocker", "dependencies", ["depends_on_id", "task_id"])
    op.create_table(
        "import_batches",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column(
            "id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=True, nullable=False
        ),
        sa.Column("import_id", sa.String(), nullable=False),
        sa.Column("body", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["import_id"], ["imports.id"], name=op.f("import_batches_import_id_fk")),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("import_batches_workspace_id_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("import_batches_pk")),
    )
    op.create_index("import_batches_in_order", "import_batches", ["import_id", "id"])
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
    op.create_index(
        "general_notes",
        "notes",
        ["workspace_id", "kind", "id"],
        sqlite_where=sa.text("project IS NULL AND task_id IS NULL"),
        postgresql_where=sa.text("project IS NULL AND task_id IS NULL"),
    )
    op.create_index(
        "notes_by_project",
        "notes",
        ["workspace_id", "kind", "project", "id"],
        sqlite_where=sa.text("project IS NOT NULL"),
        postgresql_where=sa.text("project IS NOT NULL"),
    )
    op.create_index(
        "notes_by_task",
        "notes",
        ["task_id", "kind", "id"],
        sqlite_where=sa.text("task_id IS NOT NULL"),
        postgresql_where=sa.text("task_id IS NOT NULL"),
    )
    op.create_table(
        "oauth_connections",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("client_id", sa.String(), nullable=False),
        sa.Column("redirect_uri", sa.String(), nullable=True),
        sa.Column("code_challenge", sa.String(), nullable=False),
        sa.Column("refreshed_at", sa.Float(), nullable=True),
        sa.ForeignKeyConstraint(
            ["id"], ["credentials.id"], name=op.f("oauth_connections_id_fk"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("oauth_connections_workspace_id_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("oauth_connections_pk")),
    )
    op.create_table(
        "oauth_tokens",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("credential_id", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("expires_at", sa.Float(), nullable=False),
        sa.Column("spent_at", sa.Float(), nullable=True),
        sa.ForeignKeyConstraint(
            ["credential_id"],
            ["credentials.id"],
            name=op.f("oauth_tokens_credential_id_fk"),
            ondelete="CASCADE",
        ),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("oauth_tokens_workspace_id_fk")
        ),
        sa.PrimaryKeyConstraint("id", name=op.f("oauth_tokens_pk")),
    )
    op.create_index("oauth_tokens_by_credential", "oauth_tokens", ["credential_id"])
    op.create_index("oauth_tokens_by_expiry", "oauth_tokens", ["expires_at"])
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
    op.create_index(
        "ready_order",
        "ready_tasks",
        ["workspace_id", "lane", "reserved_for", "priority", "due_order", "position"],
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
    op.create_index(
        "live_runs_by_agent",
        "runs",
        ["agent_id", "id"],
        sqlite_where=sa.text("state IN ('active', 'held')"),
        postgresql_where=sa.text("state IN ('active', 'held')"),
    )
    op.create_index(
        "live_runs_by_deadline",
        "runs",
        ["workspace_id", "lease_expires_at"],
        sqlite_where=sa.text("state IN ('active', 'held')"),
        postgresql_where=sa.text("state IN ('active', 'held')"),
    )
    op.create_index(
        "live_runs_by_token",
        "runs",
        ["token_hash"],
        sqlite_where=sa.text("state IN ('active', 'held')"),
        postgresql_where=sa.text("state IN ('active', 'held')"),
    )
    op.create_index(
        "one_live_run_per_task",
        "runs",
        ["task_id"],
        unique=True,
        sqlite_where=sa.text("state IN ('active', 'held')"),
        postgresql_where=sa.text("state IN ('active', 'held')"),
    )
    op.create_index(
        "runs_being_verified",
        "runs",
        ["id"],
        sqlite_where=sa.text("verifying"),
        postgresql_where=sa.text("verifying"),
    )
    op.create_index("runs_by_task", "runs", ["task_id", "attempt"], unique=True)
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
    op.create_index("task_labels_by_label", "task_labels", ["workspace_id", "label", "number"])
    op.create_table(
        "task_origins",
        sa.Column("origin", sa.String(), nullable=False),
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("task_id", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("task_origins_task_id_fk")),
        sa.ForeignKeyConstraint(
            ["workspace_id"], ["workspaces.id"], name=op.f("task_origins_workspace_id_fk")
        ),
        sa.PrimaryKeyConstraint("origin", "workspace_id", name=op.f("task_origins_pk")),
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
    op.create_index(
        "one_open_question_per_task",
        "questions",
        ["task_id"],
        unique=True,
        sqlite_where=sa.text("state = 'open'"),
        postgresql_where=sa.text("state = 'open'"),
    )
    op.create_index("questions_by_task", "questions", ["task_id", "id"])
    op.create_index(
        "uncollected_questions",
        "questions",
        ["asked_by", "id"],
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
    op.create_index("one_receipt_per_completion", "receipts", ["run_id", "digest", "late"], unique=True)
    op.create_index("receipts_by_task", "receipts", ["task_id", "id"])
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
    op.create_index("approvals_by_task", "approvals", ["task_id", "id"])
    op.create_index(
        "one_open_approval_per_task",
        "approvals",
        ["task_id"],
        unique=True,
        sqlite_where=sa.text("state = 'open'"),
        postgresql_where=sa.text("state = 'open'"),
    )
    op.create_index(
        "open_approvals",
        "approvals",
        ["workspace_id", "expires_at"],
        sqlite_where=sa.text("state = 'open'"),
        postgresql_where=sa.text("state = 'open'"),
    )
    op.create_index(
        "open_approvals_by_run",
        "approvals",
        ["run_id"],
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
    op.create_index(
        "open_items",
        "inbox_items",
        ["workspace_id", "id"],
        sqlite_where=sa.text("closed_at IS NULL"),
        postgresql_where=sa.text("closed_at IS NULL"),
    )
    op.create_index(
        "open_items_by_run",
        "inbox_items",
        ["run_id"],
        sqlite_where=sa.text("closed_at IS NULL"),
        postgresql_where=sa.text("closed_at IS NULL"),
    )
    op.create_index(
        "open_items_by_task",
        "inbox_items",
        ["task_id"],
        sqlite_where=sa.text("closed_at IS NULL"),
        postgresql_where=sa.text("closed_at IS NULL"),
    )
    op.create_index(
        "open_items_that_count",
        "inbox_items",
        ["workspace_id", "id"],
        sqlite_where=sa.text("closed_at IS NULL AND kind <> 'notice'"),
        postgresql_where=sa.text("closed_at IS NULL AND kind <> 'notice'"),
    )
    op.create_table(
        "trees",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("started_by", sa.String(), nullable=False),
        sa.Column("from_person", sa.Boolean(), nullable=False),
        sa.Column("task_id", sa.String(), nullable=True),
        sa.Column("budget", sa.Integer(), nullable=False),
        sa.Column("spent", sa.Integer(), nullable=False),
        sa.Column("notice_id", sa.String(), nullable=True),
        sa.Column("refused_id", sa.String(), nullable=True),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("cancelled_at", sa.Float(), nullable=True),
        sa.ForeignKeyConstraint(["notice_id"], ["inbox_items.id"], name=op.f("trees_notice_id_fk")),
        sa.ForeignKeyConstraint(["refused_id"], ["members.id"], name=op.f("trees_refused_id_fk")),
        sa.ForeignKeyConstraint(["started_by"], ["members.id"], name=op.f("trees_started_by_fk")),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("trees_task_id_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("trees_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("trees_pk")),
    )
    op.create_index(
        "trees_by_notice",
        "trees",
        ["notice_id"],
        sqlite_where=sa.text("notice_id IS NOT NULL"),
        postgresql_where=sa.text("notice_id IS NOT NULL"),
    )
    op.create_index(
        "trees_by_starter",
        "trees",
        ["started_by", "created_at"],
        sqlite_where=sa.text("NOT from_person"),
        postgresql_where=sa.text("NOT from_person"),
    )
    op.create_index("trees_by_workspace", "trees", ["workspace_id", "id"])
    op.create_table(
        "threads",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("tree_id", sa.String(), nullable=False),
        sa.Column("parent_id", sa.String(), nullable=True),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("sender_id", sa.String(), nullable=False),
        sa.Column("recipient_id", sa.String(), nullable=False),
        sa.Column("task_id", sa.String(), nullable=True),
        sa.Column("mentioned", sa.Boolean(), nullable=False),
        sa.Column("gathered", sa.Boolean(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("expires_at", sa.Float(), nullable=True),
        sa.Column("holder", sa.String(), nullable=True),
        sa.Column("term", sa.Integer(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("notice_id", sa.String(), nullable=True),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("picked_up_at", sa.Float(), nullable=True),
        sa.Column("closed_at", sa.Float(), nullable=True),
        sa.Column("text", sa.String(), nullable=False),
        sa.Column("result", sa.String(), nullable=True),
        sa.Column("late_result", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["notice_id"], ["inbox_items.id"], name=op.f("threads_notice_id_fk")),
        sa.ForeignKeyConstraint(["parent_id"], ["threads.id"], name=op.f("threads_parent_id_fk")),
        sa.ForeignKeyConstraint(["recipient_id"], ["members.id"], name=op.f("threads_recipient_id_fk")),
        sa.ForeignKeyConstraint(["sender_id"], ["members.id"], name=op.f("threads_sender_id_fk")),
        sa.ForeignKeyConstraint(["task_id"], ["tasks.id"], name=op.f("threads_task_id_fk")),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("threads_tree_id_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("threads_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("threads_pk")),
    )
    op.create_index(
        "open_threads",
        "threads",
        ["workspace_id", "tree_id"],
        sqlite_where=sa.text("closed_at IS NULL"),
        postgresql_where=sa.text("closed_at IS NULL"),
    )
    op.create_index(
        "open_threads_by_id",
        "threads",
        ["id", "workspace_id"],
        sqlite_where=sa.text("closed_at IS NULL"),
        postgresql_where=sa.text("closed_at IS NULL"),
    )
    op.create_index(
        "threads_by_deadline",
        "threads",
        ["workspace_id", "expires_at"],
        sqlite_where=sa.text("expires_at IS NOT NULL"),
        postgresql_where=sa.text("expires_at IS NOT NULL"),
    )
    op.create_index(
        "threads_by_holder",
        "threads",
        ["holder"],
        sqlite_where=sa.text("holder IS NOT NULL"),
        postgresql_where=sa.text("holder IS NOT NULL"),
    )
    op.create_index(
        "threads_by_notice",
        "threads",
        ["notice_id"],
        sqlite_where=sa.text("notice_id IS NOT NULL"),
        postgresql_where=sa.text("notice_id IS NOT NULL"),
    )
    op.create_index(
        "threads_by_parent",
        "threads",
        ["parent_id", "closed_at"],
        sqlite_where=sa.text("parent_id IS NOT NULL"),
        postgresql_where=sa.text("parent_id IS NOT NULL"),
    )
    op.create_index("threads_by_recipient", "threads", ["recipient_id", "id"])
    op.create_index("threads_by_sender", "threads", ["sender_id", "id"])
    op.create_index(
        "threads_by_task",
        "threads",
        ["task_id", "id"],
        sqlite_where=sa.text("task_id IS NOT NULL"),
        postgresql_where=sa.text("task_id IS NOT NULL"),
    )
    op.create_index("threads_by_tree", "threads", ["tree_id", "id"])
    op.create_index("threads_by_workspace", "threads", ["workspace_id", "id"])
    op.create_table(
        "tree_tasks",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("tree_id", sa.String(), nullable=False),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["tasks.id"], name=op.f("tree_tasks_id_fk")),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("tree_tasks_tree_id_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("tree_tasks_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("tree_tasks_pk")),
    )
    op.create_table(
        "turns",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("agent_id", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("attempt", sa.Integer(), nullable=False),
        sa.Column("runner_id", sa.String(), nullable=True),
        sa.Column("credential_id", sa.String(), nullable=False),
        sa.Column("runner_credential_id", sa.String(), nullable=False),
        sa.Column("thread_id", sa.String(), nullable=True),
        sa.Column("run_id", sa.String(), nullable=True),
        sa.Column("tree_id", sa.String(), nullable=True),
        sa.Column("parent_id", sa.String(), nullable=True),
        sa.Column("depth", sa.Integer(), nullable=False),
        sa.Column("lapses_at", sa.Float(), nullable=False),
        sa.Column("doubted", sa.Boolean(), nullable=False),
        sa.Column("created_at", sa.Float(), nullable=False),
        sa.Column("ended_at", sa.Float(), nullable=True),
        sa.Column("stop", sa.String(), nullable=True),
        sa.Column("outcome", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(["agent_id"], ["members.id"], name=op.f("turns_agent_id_fk")),
        sa.ForeignKeyConstraint(["parent_id"], ["threads.id"], name=op.f("turns_parent_id_fk")),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=op.f("turns_run_id_fk")),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], name=op.f("turns_thread_id_fk")),
        sa.ForeignKeyConstraint(["tree_id"], ["trees.id"], name=op.f("turns_tree_id_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("turns_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("turns_pk")),
    )
    op.create_index(
        "ended_turns",
        "turns",
        ["ended_at"],
        sqlite_where=sa.text("ended_at IS NOT NULL"),
        postgresql_where=sa.text("ended_at IS NOT NULL"),
    )
    op.create_index(
        "live_turns",
        "turns",
        ["agent_id", "id"],
        sqlite_where=sa.text("ended_at IS NULL"),
        postgresql_where=sa.text("ended_at IS NULL"),
    )
    op.create_index(
        "one_live_turn_per_run",
        "turns",
        ["run_id"],
        unique=True,
        sqlite_where=sa.text("run_id IS NOT NULL AND ended_at IS NULL"),
        postgresql_where=sa.text("run_id IS NOT NULL AND ended_at IS NULL"),
    )
    op.create_index("turns_by_credential", "turns", ["credential_id"], unique=True)
    op.create_index(
        "turns_by_run",
        "turns",
        ["run_id", "id"],
        sqlite_where=sa.text("run_id IS NOT NULL"),
        postgresql_where=sa.text("run_id IS NOT NULL"),
    )
    op.create_table(
        "messages",
        sa.Column("workspace_id", sa.String(), nullable=False),
        sa.Column(
            "id", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), autoincrement=True, nullable=False
        ),
        sa.Column("recipient_id", sa.String(), nullable=False),
        sa.Column("thread_id", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("for_thread_id", sa.String(), nullable=True),
        sa.Column("turn_id", sa.String(), nullable=True),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.ForeignKeyConstraint(["for_thread_id"], ["threads.id"], name=op.f("messages_for_thread_id_fk")),
        sa.ForeignKeyConstraint(["recipient_id"], ["members.id"], name=op.f("messages_recipient_id_fk")),
        sa.ForeignKeyConstraint(["thread_id"], ["threads.id"], name=op.f("messages_thread_id_fk")),
        sa.ForeignKeyConstraint(["turn_id"], ["turns.id"], name=op.f("messages_turn_id_fk")),
        sa.ForeignKeyConstraint(["workspace_id"], ["workspaces.id"], name=op.f("messages_workspace_id_fk")),
        sa.PrimaryKeyConstraint("id", name=op.f("messages_pk")),
        sqlite_autoincrement=True,
    )
    op.create_index("mailboxes", "messages", ["recipient_id", "state", "id"])
    op.create_index(
        "messages_by_purpose",
        "messages",
        ["for_thread_id"],
        sqlite_where=sa.text("for_thread_id IS NOT NULL"),
        postgresql_where=sa.text("for_thread_id IS NOT NULL"),
    )
    op.create_index(
        "messages_by_turn",
        "messages",
        ["turn_id"],
        sqlite_where=sa.text("turn_id IS NOT NULL"),
        postgresql_where=sa.text("turn_id IS NOT NULL"),
    )
    op.create_index("one_message_each_way", "messages", ["thread_id", "kind"], unique=True)

    for statement in FULL_TEXT_INDEX[op.get_bind().dialect.name]:
        op.execute(statement)
