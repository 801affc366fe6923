"""What runs have cost, and what a person has paused or capped. Money is in millionths of a US dollar."""

from sqlalchemy import BigInteger
from sqlmodel import Field

from claimboard.board.storage.tables.columns import Owned, index, serial


class Measured(Owned):
    """What can be added up."""

    input_tokens: int = Field(0, sa_type=BigInteger)
    output_tokens: int = Field(0, sa_type=BigInteger)
    cached_tokens: int = Field(0, sa_type=BigInteger)
    cost: int = Field(0, sa_type=BigInteger)
    estimated: int = Field(0, sa_type=BigInteger)  # The part of the cost that was worked out from prices.
    priced: int = Field(0, sa_type=BigInteger)  # Reports that had a cost. With none, the cost is unknown.
    unpriced_tokens: int = Field(0, sa_type=BigInteger)


class UsageEntry(Measured, table=True):
    """What one report added. It is negative where a cost replaces an estimate, or a model gets its name."""

    __tablename__ = "usage_entries"
    __table_args__ = (index("usage_entries_by_time", "workspace_id", "created_at"),)

    id: int = serial()
    created_at: float
    agent_id: str = Field(foreign_key="members.id")
    task_id: str | None = Field(None, foreign_key="tasks.id")
    run_id: str | None = Field(None, foreign_key="runs.id")
    tree_id: str | None = Field(None, foreign_key="trees.id")
    project: str | None = None
    model: str = ""


class UsageSum(Measured, table=True):
    """The entries of one subject, for one hour or for all time."""

    __tablename__ = "usage_sums"
    __table_args__ = (
        index("usage_sums_by_recency", "workspace_id", "dimension", "last_at", "subject", where="hour = 0"),
    )

    workspace_id: str = Field(primary_key=True, foreign_key="workspaces.id")
    dimension: str = Field(primary_key=True)
    subject: str = Field(primary_key=True)
    hour: int = Field(primary_key=True)  # Since the epoch, or 0 for all time.
    last_at: float


class UsageReport(Measured, table=True):
    """The totals that a turn, or a run outside any turn, last gave for one model."""

    __tablename__ = "usage_reports"
    __table_args__ = (index("usage_reports_by_source", "source_id", "model", unique=True),)

    id: str = Field(primary_key=True)
    source_id: str
    model: str = ""
    updated_at: float
    is_stated: bool = False  # The cost was reported, and is no estimate.


class Control(Owned, table=True):
    """A pause and spend limits: of a project, of an agent, or with neither of the workspace."""

    __tablename__ = "controls"
    __table_args__ = (index("controls_by_workspace", "workspace_id"),)

    id: str = Field(primary_key=True)
    project: str | None = None
    agent_id: str | None = Field(None, foreign_key="members.id")
    paused_at: float | None = None
    paused_by: str | None = Field(None, foreign_key="members.id")
    per_day: int | None = Field(None, sa_type=BigInteger)
    per_task: int | None = Field(None, sa_type=BigInteger)
    spent_until: float | None = None  # The day's limit is reached, until that day ends.
    notice_id: str | None = Field(None, foreign_key="inbox_items.id")
