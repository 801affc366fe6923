"""Projects that have a repository, the work that runs leave in it, and each change's way to its base."""

from sqlalchemy import CheckConstraint
from sqlmodel import Field

from claimboard.board.storage.tables.columns import Owned, index, one_of

CHANGE_STATES = ("expected", "unverified", "verified", "queued", "landed", "empty", "failed", "withdrawn")


class Project(Owned, table=True):
    __tablename__ = "projects"
    __table_args__ = (
        index("projects_by_name", "workspace_id", "name", unique=True),
        index("projects_by_retry", "retry_at", where="retry_at IS NOT NULL"),
        index("projects_by_notice", "notice_at", where="notice_at IS NOT NULL"),
    )

    id: str = Field(primary_key=True)
    name: str
    revision: int = 0  # Rises with everything that its landing workflow is told.
    created_at: float
    reviews_all: bool = False  # As claimboard.toml said at the last verification.
    base_tip: str | None = None  # As the last landing left it.
    trouble: str | None = None  # What keeps changes from landing. core/projects.py has the kinds.
    troubled_at: float | None = None
    retries: int = 0
    retry_at: float | None = None  # No batch is tried until then.
    notice_at: float | None = None  # If work still waits then, people are told.
    notice_id: str | None = Field(None, foreign_key="inbox_items.id")
    noticed: str | None = None  # What that notice is about.
    trouble_log: str | None = None


class ProjectRunner(Owned, table=True):
    """An agent that may verify and land."""

    __tablename__ = "project_runners"

    project_id: str = Field(primary_key=True, foreign_key="projects.id")
    agent_id: str = Field(primary_key=True, foreign_key="members.id")


class Work(Owned, table=True):
    """What one turn left in the repository. The task's next run starts from the latest."""

    __tablename__ = "works"
    __table_args__ = (
        index("works_by_task", "task_id", "id", where="NOT spent"),
        index("works_by_turn", "turn_id", where="turn_id IS NOT NULL"),
        index("awaited_works", "task_id", where="awaited"),
    )

    id: str = Field(primary_key=True)
    task_id: str = Field(foreign_key="tasks.id")
    run_id: str = Field(foreign_key="runs.id")
    project_id: str = Field(foreign_key="projects.id")
    turn_id: str | None = None
    created_at: float
    awaited: bool = False  # Its runner has yet to say what the turn left.
    spent: bool = False  # The task has landed since, or was found to differ in nothing from the base.
    branch: str | None = None
    head: str | None = None


class Change(Owned, table=True):
    """What a receipt would add to the base."""

    __tablename__ = "changes"
    __table_args__ = (
        one_of("known_change_state", "state", CHANGE_STATES),
        CheckConstraint("state <> 'landed' OR landed_as IS NOT NULL", "landed_has_a_commit"),
        index("changes_by_receipt", "receipt_id", unique=True),
        index("changes_by_task", "task_id", "id"),
        index("expected_changes", "task_id", where="state = 'expected'"),
        index("unverified_changes", "project_id", "waiting_at", where="state = 'unverified'"),
        index("queued_changes", "project_id", "passed_over", "waiting_at", "id", where="state = 'queued'"),
        index("changes_being_pushed", "project_id", where="pushing"),
        index("reverts", "reverts_id", where="reverts_id IS NOT NULL"),
    )

    id: str = Field(primary_key=True)
    project_id: str = Field(foreign_key="projects.id")
    task_id: str = Field(foreign_key="tasks.id")
    run_id: str = Field(foreign_key="runs.id")
    receipt_id: str = Field(foreign_key="receipts.id")
    reverts_id: str | None = Field(None, foreign_key="changes.id")
    state: str = "expected"  # Its turn's command is still running, so it has no commit yet.
    created_at: float
    waiting_at: float  # When it began to wait for a verification, or its place in the queue.
    retry_at: float | None = None  # A runner could not verify it, and none is asked again until then.
    took_step: bool = False  # Its run took an approved step, which need not change anything.
    reviewed: bool = False  # It was put before a person.
    accepted_by: str | None = Field(None, foreign_key="members.id")
    step_approved: bool = False  # Its receipt's nextStep becomes an approval when it lands.
    suspected: bool = False  # It was in a batch that failed.
    failed_alone: bool = False  # If it lands after all, its verify is flaky.
    passed_over: bool = False  # It was tried alone and could not land, through no fault of its own.
    cleared_at: float | None = None  # When a runner was last allowed to push it.
    pushing: bool = False  # No runner has said since whether it is on the base.
    base: str | None = None
    head: str | None = None
    branch: str | None = None
    landed_as: str | None = None
    file_count: int = 0
    test_files: int = 0
    edits_config: bool = False
    why_review: str = ""
    trouble: str | None = None
    paths: str = "[]"


class Diff(Owned, table=True):
    """The long parts of a change, whose id it has."""

    __tablename__ = "diffs"

    id: str = Field(primary_key=True, foreign_key="changes.id")
    files: str
    patch: str
    since_patch: str | None = None


class Batch(Owned, table=True):
    """One try at landing the first changes of a project's queue. They are chosen when a runner takes it."""

    __tablename__ = "batches"
    __table_args__ = (
        # Prevents two runners from moving one base at once.
        index("one_open_batch_per_project", "project_id", where="ended_at IS NULL", unique=True),
        index("batches_by_project", "project_id", "id"),
        index("ended_batches", "ended_at", where="ended_at IS NOT NULL"),
    )

    id: str = Field(primary_key=True)
    project_id: str = Field(foreign_key="projects.id")
    most: int
    created_at: float
    ended_at: float | None = None
    outcome: str | None = None
    change_ids: str = "[]"
    task_keys: str = "[]"
