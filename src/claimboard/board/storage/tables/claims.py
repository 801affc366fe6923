"""Runs, and what they leave for people: questions, receipts, Inbox items and approvals."""

from sqlalchemy import BigInteger, CheckConstraint
from sqlmodel import Field

from claimboard.board.storage.tables.columns import Owned, index, one_of, secret_column

IS_LIVE = "state IN ('active', 'held')"
IS_DECIDED = "closed_at IS NOT NULL AND kind <> 'notice'"


class Run(Owned, table=True):
    __tablename__ = "runs"
    __table_args__ = (
        one_of("known_run_state", "state", ("active", "held", "completed", "released", "stale", "cancelled")),
        CheckConstraint(f"({IS_LIVE}) = (ended_at IS NULL)", "run_is_live_until_it_ends"),
        # Prevents two agents from holding one task.
        index("one_live_run_per_task", "task_id", where=IS_LIVE, unique=True),
        index("runs_by_task", "task_id", "attempt", unique=True),
        index("live_runs_by_agent", "agent_id", "id", where=IS_LIVE),
        index("live_runs_by_deadline", "workspace_id", "lease_expires_at", where=IS_LIVE),
        index("live_runs_by_token", "token_hash", where=IS_LIVE),
        index("runs_by_retry", "agent_id", "retry_at", where="retry_at IS NOT NULL"),
        index("runs_being_verified", "id", where="verifying"),
    )

    id: str = Field(primary_key=True)
    task_id: str = Field(foreign_key="tasks.id")
    agent_id: str = Field(foreign_key="members.id")
    attempt: int
    state: str = "active"
    token_hash: str | None = secret_column(None)
    lease_expires_at: float  # The end of its lease, of its hold, or of the time for its checks.
    restarts: int = 0  # How often in a row the server's return has extended its term.
    last_heard_at: float
    silent_since_asking: bool = False
    holds: int = 0
    verifying: bool = False
    seen_comment_id: int = Field(0, sa_type=BigInteger)
    revision: int = 0  # Rises with everything that its workflow is told.
    created_at: float
    ended_at: float | None = None
    retry_at: float | None = None  # Its agent gave the task back, and is not offered it until then.
    last_note: str | None = None
    end_reason: str | None = None


class Question(Owned, table=True):
    __tablename__ = "questions"
    __table_args__ = (
        one_of("known_question_state", "state", ("open", "answered", "relayed", "withdrawn")),
        # Prevents a task from asking two things at once.
        index("one_open_question_per_task", "task_id", where="state = 'open'", unique=True),
        index("questions_by_task", "task_id", "id"),
        index("uncollected_questions", "asked_by", "id", where="NOT collected"),
    )

    id: str = Field(primary_key=True)
    task_id: str = Field(foreign_key="tasks.id")
    run_id: str = Field(foreign_key="runs.id")
    asked_by: str = Field(foreign_key="members.id")
    text: str
    options: str = "[]"
    state: str = "open"
    collected: bool = False  # A run was given the answer, or none will need it.
    created_at: float
    answered_by: str | None = Field(None, foreign_key="members.id")
    answered_at: float | None = None
    answer: str | None = None
    is_permission: bool = False  # A runner asked it, about one action of its command.
    used: bool = False  # That action has been let through or refused on this answer.


class Receipt(Owned, table=True):
    __tablename__ = "receipts"
    __table_args__ = (
        # Prevents a repeated completion from leaving two receipts.
        index("one_receipt_per_completion", "run_id", "digest", "late", unique=True),
        index("receipts_by_task", "task_id", "id"),
    )

    id: str = Field(primary_key=True)
    task_id: str = Field(foreign_key="tasks.id")
    run_id: str = Field(foreign_key="runs.id")
    author_id: str = Field(foreign_key="members.id")
    digest: str
    late: bool = False
    created_at: float
    checks: str = "[]"
    body: str


class InboxItem(Owned, table=True):
    __tablename__ = "inbox_items"
    __table_args__ = (
        index("open_items", "workspace_id", "id", where="closed_at IS NULL"),
        index(
            "open_items_that_count",
            *("workspace_id", "id"),
            where="closed_at IS NULL AND kind <> 'proposal' AND kind <> 'notice'",
        ),
        index("items_put_off", "workspace_id", "id", where="closed_at IS NULL AND later_until IS NOT NULL"),
        index("open_items_by_task", "task_id", "kind", "id", where="closed_at IS NULL"),
        index("decided_items", "workspace_id", "closed_at", where=IS_DECIDED),
        index("open_items_by_run", "run_id", where="closed_at IS NULL"),
    )

    id: str = Field(primary_key=True)
    kind: str  # core/inbox_kinds.py declares them.
    task_id: str | None = Field(None, foreign_key="tasks.id")
    run_id: str | None = Field(None, foreign_key="runs.id")  # The claim whose workflow keeps its timers.
    receipt_id: str | None = Field(None, foreign_key="receipts.id")
    question_id: str | None = Field(None, foreign_key="questions.id")
    text: str
    created_at: float
    remind_at: float | None = None
    later_until: float | None = None
    closed_at: float | None = None


class Approval(Owned, table=True):
    __tablename__ = "approvals"
    __table_args__ = (
        one_of("known_approval_state", "state", ("open", "used", "lapsed", "withdrawn")),
        # Prevents doubt about which step a run is allowed to take.
        index("one_open_approval_per_task", "task_id", where="state = 'open'", unique=True),
        index("approvals_by_task", "task_id", "id"),
        index("open_approvals", "workspace_id", "expires_at", where="state = 'open'"),
        index("open_approvals_by_run", "run_id", where="state = 'open'"),
    )

    id: str = Field(primary_key=True)
    task_id: str = Field(foreign_key="tasks.id")
    run_id: str = Field(foreign_key="runs.id")  # The run that proposed the step.
    receipt_id: str = Field(foreign_key="receipts.id")
    proposed_by: str = Field(foreign_key="members.id")
    approved_by: str = Field(foreign_key="members.id")
    state: str = "open"
    begun: bool = False  # A run was given it, and then ended unfinished or was given it again.
    created_at: float
    expires_at: float
    step: str
