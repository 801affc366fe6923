"""What the summary and its charts are made from."""

from sqlmodel import Field

from claimboard.board.storage.tables.columns import Owned, index


class Incident(Owned, table=True):
    """The latest thing that went wrong with one subject, so that a summary names each problem once."""

    __tablename__ = "incidents"
    __table_args__ = (
        index("incidents_by_time", "workspace_id", "noted_at"),
        index("incidents_by_age", "noted_at"),
    )

    id: str = Field(primary_key=True)  # Its subject's.
    kind: str  # failed or halted
    noted_at: float
    task_id: str | None = Field(None, foreign_key="tasks.id")
    path: str  # Of its page.
    text: str


class FinishedCount(Owned, table=True):
    __tablename__ = "finished_counts"

    workspace_id: str = Field(primary_key=True, foreign_key="workspaces.id")
    hour: int = Field(primary_key=True)  # Since the epoch.
    total: int


class Reader(Owned, table=True):
    """A person who reads summaries. It has that person's id."""

    __tablename__ = "readers"
    __table_args__ = (index("readers_by_due_time", "due_at", where="due_at IS NOT NULL"),)

    id: str = Field(primary_key=True, foreign_key="members.id")
    looked_at: float | None = None
    looked_before_at: float | None = None  # The end of the sitting before the latest.
    daily_time: str | None = None
    timezone: str = "UTC"
    due_at: float | None = None  # Of the next daily message.
    sent_at: float | None = None
    revision: int = 0
