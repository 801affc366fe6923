"""CHECK constraints on the states of tasks, runs, questions and approvals."""

from alembic import op

revision = "0003"
down_revision = "0002"

STATUSES = ("backlog", "todo", "doing", "verifying", "review", "landing", "done", "dropped")
CHECKS = {
    "tasks": {
        "known_task_status": f"status IN {STATUSES}",
        "doing_has_an_assignee": "status <> 'doing' OR assignee_id IS NOT NULL",
        "waiting_has_no_assignee": "status NOT IN ('backlog', 'todo') OR assignee_id IS NULL",
        "verifying_has_a_receipt": "status <> 'verifying' OR receipt_id IS NOT NULL",
        "landing_has_a_receipt": "status <> 'landing' OR receipt_id IS NOT NULL",
    },
    "runs": {
        "known_run_state": "state IN ('active', 'held', 'completed', 'released', 'stale', 'cancelled')",
        "run_is_live_until_it_ends": "(state IN ('active', 'held')) = (ended_at IS NULL)",
    },
    "questions": {"known_question_state": "state IN ('open', 'answered', 'relayed', 'withdrawn')"},
    "approvals": {"known_approval_state": "state IN ('open', 'used', 'lapsed', 'withdrawn')"},
}


def upgrade() -> None:
    for table, checks in CHECKS.items():
        indexes = _sqlite_indexes(table)
        for name in indexes:
            op.drop_index(name)
        with op.batch_alter_table(table) as batch:
            for name, condition in checks.items():
                batch.create_check_constraint(name, condition)
        for definition in indexes.values():
            op.execute(definition)


def _sqlite_indexes(table: str) -> dict[str, str]:
    """SQLite chooses among equal indexes by their order, which Alembic's copy of the table would shuffle."""
    if op.get_context().dialect.name != "sqlite":
        return {}
    statement = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND tbl_name = ? AND sql <> '' ORDER BY rowid"
    return {row.name: row.sql for row in op.get_bind().exec_driver_sql(statement, (table,))}
