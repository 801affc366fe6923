"""Workspaces, their people and agents, and the tokens that prove who is calling."""

from sqlmodel import Field, SQLModel

from claimboard.board.storage.tables.columns import Owned, index, secret_column

# The credentials that people manage, as against those of a browser's session or a runner's turn.
IS_STANDING = "kind IN ('bearer', 'oauth') AND revoked_at IS NULL"


class Workspace(SQLModel, table=True):
    __tablename__ = "workspaces"

    id: str = Field(primary_key=True)
    name: str = Field(unique=True)
    attention_items: int | None = None
    attention_minutes: float | None = None
    created_at: float


class Member(Owned, table=True):
    __tablename__ = "members"
    __table_args__ = (
        # Prevents one agent or person from passing for another by name.
        index("members_by_name", "workspace_id", "kind", "name_key", where="removed_at IS NULL", unique=True),
    )

    id: str = Field(primary_key=True)
    kind: str  # person or agent
    name: str
    name_key: str
    is_owner: bool = False
    email: str | None = None
    created_at: float
    removed_at: float | None = None


class Credential(Owned, table=True):
    __tablename__ = "credentials"
    __table_args__ = (
        index("credentials_by_member", "member_id", "kind"),
        index("standing_credentials", "workspace_id", "id", where=IS_STANDING),
        index("credentials_by_expiry", "expires_at", where="expires_at IS NOT NULL"),
        index("credentials_by_revocation", "revoked_at", where="revoked_at IS NOT NULL"),
        index("credentials_by_issuer", "issued_by", "kind", where="issued_by IS NOT NULL"),
    )

    id: str = Field(primary_key=True)
    member_id: str = Field(foreign_key="members.id")
    token_hash: str = secret_column(unique=True)
    kind: str = "bearer"
    label: str = ""
    issued_by: str | None = Field(None, foreign_key="members.id")  # Nobody, for the server's command line.
    created_at: float
    expires_at: float | None = None
    restarts: int = 0  # How often in a row the server's return has extended a turn's token.
    revoked_at: float | None = None
