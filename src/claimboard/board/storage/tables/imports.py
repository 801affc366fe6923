"""Imports that are under way, and where imported tasks came from."""

from sqlmodel import Field, SQLModel

from claimboard.board.storage.tables.columns import Owned, index, serial

IS_UNFINISHED = "state <> 'done'"
ABANDONED_SECONDS = 600


class Import(Owned, table=True):
    __tablename__ = "imports"
    __table_args__ = (index("unfinished_imports", "touched_at", where=IS_UNFINISHED),)

    id: str = Field(primary_key=True)
    state: str = "staging"  # Then accepted, and so certain to become done; or abandoned.
    created_by: str = Field(foreign_key="members.id")
    created_at: float
    touched_at: float
    outcome: str = "{}"


class ImportBatch(Owned, table=True):
    """A part of an import that is yet to reach the board. The transaction that applies it deletes it."""

    __tablename__ = "import_batches"
    __table_args__ = (index("import_batches_in_order", "import_id", "id"),)

    id: int = serial()
    import_id: str = Field(foreign_key="imports.id")
    body: str


class TaskOrigin(SQLModel, table=True):
    """Prevents a file that is imported again from adding its tasks again."""

    __tablename__ = "task_origins"

    # The origin leads the key, or PostgreSQL may look one up by walking through all of its workspace's.
    origin: str = Field(primary_key=True)
    workspace_id: str = Field(primary_key=True, foreign_key="workspaces.id")
    task_id: str = Field(foreign_key="tasks.id")
