"""Files on tasks. They are in the database, so that every API process has them, and every backup."""

from sqlmodel import Field

from claimboard.board.storage.tables.columns import Owned, index, serial

IS_ATTACHED = "task_id IS NOT NULL"


class Attachment(Owned, table=True):
    __tablename__ = "attachments"
    __table_args__ = (
        index("attachments_by_task", "task_id", "id"),
        index("attachments_by_workspace", "workspace_id", "id", "size"),
        index("loose_attachments", "workspace_id", "created_at", where="task_id IS NULL"),
    )

    id: str = Field(primary_key=True)
    # None while its parts are being written or deleted. Nobody sees it then.
    task_id: str | None = Field(foreign_key="tasks.id")
    run_id: str | None = Field(None, foreign_key="runs.id")
    author_id: str = Field(foreign_key="members.id")
    name: str
    media_type: str
    size: int
    sha256: str
    created_at: float


class AttachmentPart(Owned, table=True):
    """A file is the parts in the order of their ids. Whole, it would keep the write lock for too long."""

    __tablename__ = "attachment_parts"
    __table_args__ = (index("attachment_parts_in_order", "attachment_id", "id"),)

    id: int = serial()
    attachment_id: str = Field(foreign_key="attachments.id")
    content: bytes
