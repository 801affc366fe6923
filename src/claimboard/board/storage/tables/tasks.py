"""Tasks, what is written about them, and the summaries that keep reads flat as a board grows."""

from typing import Literal, get_args

from sqlalchemy import BigInteger, CheckConstraint
from sqlmodel import Field, SQLModel

from claimboard.board.storage.tables.columns import Owned, guarded_column, index, one_of, serial

Status = Literal["backlog", "todo", "doing", "verifying", "review", "landing", "done", "dropped"]
STATUSES: tuple[Status, ...] = get_args(Status)

REVIEW_MINUTES = 4
# Pages link to it, so it is never a `javascript:` address.
SOURCE_URL = r"^(?i:https?)://[^\s\x00-\x1f\x7f-\x9f]{1,2000}$"
IS_OPEN = "status NOT IN ('done', 'dropped')"
CAN_BE_DUE = "due_at IS NOT NULL AND status NOT IN ('backlog', 'done', 'dropped')"
NEARS_REVIEW = "status = 'verifying' AND review_foreseen_at IS NOT NULL"
AWAITS_MENDING = "status = 'todo' AND feedback_kind IS NOT NULL"
# The order of an open column and of the ready queue. Positions can be equal, and numbers cannot.
PLACE = ("priority", "due_order", "position", "number")
BY_PLACE = ", ".join(PLACE)


class Task(Owned, table=True):
    __tablename__ = "tasks"
    __table_args__ = (
        one_of("known_task_status", "status", STATUSES),
        CheckConstraint("status <> 'doing' OR assignee_id IS NOT NULL", "doing_has_an_assignee"),
        CheckConstraint(
            "status NOT IN ('backlog', 'todo') OR assignee_id IS NULL", "waiting_has_no_assignee"
        ),
        CheckConstraint("status <> 'verifying' OR receipt_id IS NOT NULL", "verifying_has_a_receipt"),
        CheckConstraint("status <> 'landing' OR receipt_id IS NOT NULL", "landing_has_a_receipt"),
        index("tasks_by_number", "workspace_id", "number", unique=True),
        index("tasks_by_status", "workspace_id", "status", "number"),
        index("tasks_by_column", "workspace_id", "status", *PLACE),
        index("tasks_by_recency", "workspace_id", "status", "moved_at", where=f"NOT ({IS_OPEN})"),
        index("tasks_by_project", "workspace_id", "project", "number", where="project IS NOT NULL"),
        index(
            "tasks_by_project_column",
            *("workspace_id", "project", "status", *PLACE),
            where="project IS NOT NULL",
        ),
        index(
            "tasks_by_project_recency",
            *("workspace_id", "project", "status", "moved_at"),
            where=f"project IS NOT NULL AND NOT ({IS_OPEN})",
        ),
        index("tasks_by_assignee", "assignee_id", "number", where="assignee_id IS NOT NULL"),
        index(
            "tasks_by_reservation", "reserved_for", "number", where=f"reserved_for IS NOT NULL AND {IS_OPEN}"
        ),
        index("tasks_by_assignee_status", "assignee_id", "status", "number", where="assignee_id IS NOT NULL"),
        index(
            "tasks_by_project_status",
            "workspace_id",
            "project",
            "status",
            "number",
            where="project IS NOT NULL",
        ),
        index("tasks_by_due_date", "workspace_id", "due_at", "number", where=CAN_BE_DUE),
        index("tasks_by_project_due_date", "workspace_id", "project", "due_at", "number", where=CAN_BE_DUE),
        index("tasks_by_parent", "parent_id", "number", where="parent_id IS NOT NULL"),
        index("tasks_by_parent_status", "parent_id", "status", "number", where="parent_id IS NOT NULL"),
        index("tasks_nearing_review", "workspace_id", "status", where=NEARS_REVIEW),
        index("tasks_with_feedback", "workspace_id", "status", "number", where=AWAITS_MENDING),
        index("open_subtasks", "parent_id", where=f"parent_id IS NOT NULL AND {IS_OPEN}"),
    )

    id: str = Field(primary_key=True)
    number: int
    title: str
    status: str = guarded_column("todo")  # core/lifecycle.py changes it.
    priority: int = 2  # An index into PRIORITIES in core/tasks.py.
    due_at: float | None = None
    due_order: float  # The due date, or a far one, because the databases sort nulls differently.
    position: float  # The number, until a person reorders the task.
    project: str | None = None
    labels: str = "[]"
    parent_id: str | None = Field(None, foreign_key="tasks.id")
    reserved_for: str | None = Field(None, foreign_key="members.id")
    assignee_id: str | None = Field(None, foreign_key="members.id")
    needs_review: bool = False
    review_minutes: float = REVIEW_MINUTES
    estimated_by_person: bool | None = None  # Who set review_minutes last. None stands for the task's maker.
    attempts: int = 0
    failures: int = 0  # Stale or released runs in a row.
    returns: int = 0  # How often its change came back by itself, since a person moved it or it landed.
    forgiven_cost: int | None = Field(
        None, sa_type=BigInteger
    )  # What it had cost when a person last sent it on.
    feedback_kind: str | None = None  # Why it came back last. It stays until a run ends with a receipt.
    relayed: bool = False  # An agent relayed an answer, and no person has reviewed the task since.
    receipt_id: str | None = None  # The newest receipt that was not late.
    review_foreseen_at: float | None = None  # In verifying: a person must look, however the checks end.
    created_by: str = Field(foreign_key="members.id")
    made_by_person: bool
    created_at: float
    moved_at: float
    # Long text comes last, where SQLite need not read past it to reach another column.
    checks: str = "[]"
    people_chose: str | None = None  # policy/choices.py keeps it, from the first edit on.
    source_url: str | None = None  # Where an imported task came from.
    rework_note: str | None = None
    feedback_text: str | None = None
    description: str = ""


class Dependency(Owned, table=True):
    __tablename__ = "dependencies"
    __table_args__ = (index("dependencies_by_blocker", "depends_on_id", "task_id"),)

    task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    depends_on_id: str = Field(primary_key=True, foreign_key="tasks.id")
    on_own_subtask: bool = False  # At any level. Subtasks inherit all other dependencies.


class Comment(Owned, table=True):
    __tablename__ = "comments"
    __table_args__ = (index("comments_by_task", "task_id", "id"),)

    id: int = serial()
    task_id: str = Field(foreign_key="tasks.id")
    author_id: str = Field(foreign_key="members.id")
    created_at: float
    text: str


class Note(Owned, table=True):
    """A decision or a learning: something that later runs should know."""

    __tablename__ = "notes"
    __table_args__ = (
        index("notes_by_task", "task_id", "kind", "by_person", "id", where="task_id IS NOT NULL"),
        index(
            "notes_by_project",
            "workspace_id",
            "kind",
            "project",
            "by_person",
            "id",
            where="project IS NOT NULL",
        ),
        index("decisions", "workspace_id", "id", where="kind = 'decision'"),
        index(
            "general_notes",
            *("workspace_id", "kind", "by_person", "id"),
            where="project IS NULL AND task_id IS NULL",
        ),
    )

    id: str = Field(primary_key=True)
    kind: str
    task_id: str | None = Field(None, foreign_key="tasks.id")
    project: str | None = None
    author_id: str = Field(foreign_key="members.id")
    by_person: bool = False  # A decision that a person recorded.
    created_at: float
    text: str
    reason: str | None = None


class TaskLabel(Owned, table=True):
    """A label of a task, with copies of the two columns by which search orders and narrows a label's tasks."""

    __tablename__ = "task_labels"
    __table_args__ = (
        index("task_labels_by_label", "workspace_id", "label", "number"),
        index("task_labels_by_status", "workspace_id", "label", "status", "number"),
    )

    task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    label: str = Field(primary_key=True)  # Its key, from core/labels.py.
    number: int
    status: str
    spelling: str  # As the task has it.


class TaskCount(SQLModel, table=True):
    __tablename__ = "task_counts"

    workspace_id: str = Field(primary_key=True, foreign_key="workspaces.id")
    project: str = Field(primary_key=True)  # Empty for tasks without one.
    status: str = Field(primary_key=True)
    total: int = Field(sa_type=BigInteger)


class ReadyTask(Owned, table=True):
    """A ready task, once in each lane from which it can be taken: each choice of project and label."""

    __tablename__ = "ready_tasks"
    __table_args__ = (
        index("ready_order", "workspace_id", "lane", "reserved_for", "set_aside", *PLACE),
        # With the projects' own lanes, this lets a claim pass over all the tasks of a paused project.
        index(
            "ready_outside_projects",
            "workspace_id",
            "lane",
            "reserved_for",
            "set_aside",
            *PLACE,
            where="NOT in_project",
        ),
    )

    task_id: str = Field(primary_key=True, foreign_key="tasks.id")
    lane: str = Field(primary_key=True)
    reserved_for: str  # Empty for anybody.
    set_aside: bool = False  # Runners pass over it, because its tree has no budget left.
    in_project: bool = False
    priority: int
    due_order: float
    position: float
    number: int


class IndexJob(Owned, table=True):
    """Work on the summaries for which a transaction had no time. See core/indexing.py."""

    __tablename__ = "index_jobs"
    __table_args__ = (index("index_jobs_in_order", "workspace_id", "id"),)

    id: int = serial()
    step: str
    task_id: str
    reached: str


class SearchEntry(Owned, table=True):
    """The folded words of a task or a note. The first migration adds each database's full-text index."""

    __tablename__ = "search_entries"

    id: int = serial()
    subject_id: str = Field(unique=True)
    words: str
    runs: str = ""  # basics/folding.py says what both hold.
