"""The event log, and the short-lived records around a call."""

from sqlmodel import Field, SQLModel

from claimboard.board.storage.tables.columns import NEVER_REUSE_IDS, Owned, index, secret_column, serial


class Event(Owned, table=True):
    __tablename__ = "events"
    __table_args__ = (
        index("events_by_workspace", "workspace_id", "id"),
        index("events_by_task", "task_id", "id", where="task_id IS NOT NULL"),
    )

    id: int = serial()
    type: str
    actor_id: str | None = None  # None when time passing caused it.
    task_id: str | None = None
    run_id: str | None = None
    created_at: float
    data: str


class OutboxEntry(Owned, table=True):
    """A step that a workflow has yet to hear of. The relay deletes it once Temporal has it."""

    __tablename__ = "outbox"
    __table_args__ = (
        index("outbox_by_due_time", "due_at"),
        index("outbox_by_subject", "subject_id"),
        NEVER_REUSE_IDS,
    )

    id: int = serial()
    kind: str
    subject_id: str
    step: str
    created_at: float
    due_at: float
    attempts: int = 0


class IdempotentResult(Owned, table=True):
    __tablename__ = "idempotent_results"
    __table_args__ = (index("idempotent_results_by_expiry", "expires_at"),)

    id: str = Field(primary_key=True)  # A hash of the caller and the key.
    expires_at: float
    sealed: bytes = secret_column()


class LongAnswer(Owned, table=True):
    """An answer that was too long for an MCP client, kept so that the rest can be read."""

    __tablename__ = "long_answers"
    __table_args__ = (
        index("long_answers_by_expiry", "expires_at"),
        index("long_answers_by_member", "member_id", "expires_at"),
    )

    id: str = Field(primary_key=True)
    member_id: str = Field(foreign_key="members.id")
    expires_at: float
    body: str  # With a `call`, only a fingerprint of each field.
    call: str | None = None  # The read that gives the answer again.
    most_bytes: int = 45_000  # That its client shows of one result.


class Uptime(SQLModel, table=True):
    """A stretch of time in which some API process took calls."""

    __tablename__ = "uptimes"

    id: int = serial()
    began_at: float
    beat_at: float
    missed_at: float  # With no further beat, the server is away from then on.


class Counter(SQLModel, table=True):
    """A total that all processes share."""

    __tablename__ = "counters"

    name: str = Field(primary_key=True)
    total: int
