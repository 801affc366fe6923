"""The logs of runs and threads."""

from sqlalchemy import BigInteger
from sqlmodel import Field

from claimboard.board.storage.tables.columns import Owned, index, serial


class LogChunk(Owned, table=True):
    """Entries that arrived together. Where one does not start at the last one's stop, something was left out."""

    __tablename__ = "log_chunks"
    __table_args__ = (
        index("log_chunks_by_start", "log_id", "start", unique=True),
        index("log_chunks_by_weight", "log_id", "weight"),
        index("log_chunks_by_age", "created_at"),
    )

    id: int = serial()
    log_id: str  # A turn's `log_id`.
    # In characters of all that was logged, kept or not.
    start: int = Field(sa_type=BigInteger)
    stop: int = Field(sa_type=BigInteger)
    weight: int = Field(sa_type=BigInteger)  # The room that it and all before it took when they were stored.
    doing: str | None = None  # The log's latest news, in a line.
    created_at: float
    entries: str
