"""Where notifications go, and what became of each."""

from sqlalchemy import BigInteger
from sqlmodel import Field, SQLModel

from claimboard.board.storage.tables.columns import NEVER_REUSE_IDS, Owned, index, secret_column, serial


class Receiver(Owned, table=True):
    """A webhook, an Apprise target, or a person's device or mailbox. It holds secrets, so it is never exported."""

    __tablename__ = "receivers"
    __table_args__ = (
        index("receivers_by_kind", "workspace_id", "kind", "id", where="removed_at IS NULL"),
        index("receivers_with_work", "id", where="due_at IS NOT NULL"),
    )

    id: str = Field(primary_key=True)
    kind: str  # webhook, apprise, push or email
    member_id: str | None = Field(None, foreign_key="members.id")  # Whose device or mailbox it is.
    label: str
    url: str = secret_column("")
    secret: str = secret_column("")  # A webhook's signing key, or a device's keys as JSON.
    events: str = "[]"
    created_at: float
    removed_at: float | None = None

    due_at: float | None = None  # When its workflow is next to send. None while nothing is pending.
    revision: int = 0
    failures: int = 0  # In a row.
    paused_until: float | None = None
    people_were_told: bool = False  # A notice said that this run of failures has cost deliveries.
    last_success_at: float | None = None
    last_failure_at: float | None = None
    last_failure: str | None = None


class Delivery(Owned, table=True):
    __tablename__ = "deliveries"
    __table_args__ = (
        index("pending_deliveries", "receiver_id", "due_at", "id", where="state = 'pending'"),
        index("deliveries_by_receiver", "receiver_id", "id"),
        index("deliveries_by_state", "receiver_id", "state", "id"),
        index("deliveries_by_age", "created_at"),
        NEVER_REUSE_IDS,
    )

    id: int = serial()
    receiver_id: str = Field(foreign_key="receivers.id")
    event_id: int | None = Field(None, sa_type=BigInteger)  # None for a test.
    event_type: str
    state: str = "pending"  # Then delivered, failed or skipped.
    attempts: int = 0
    created_at: float
    due_at: float
    last_attempt_at: float | None = None
    outcome: str | None = None


class ServerKey(SQLModel, table=True):
    """A key that all of the server's processes share."""

    __tablename__ = "server_keys"

    name: str = Field(primary_key=True)
    secret: str = secret_column()
