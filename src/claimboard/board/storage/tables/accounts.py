"""People's passwords, the one-time links that set them, and the count of attempts at them."""

from sqlmodel import Field, SQLModel

from claimboard.board.storage.tables.columns import Owned, index, secret_column


class Password(Owned, table=True):
    __tablename__ = "passwords"
    __table_args__ = (index("passwords_by_workspace", "workspace_id"),)

    id: str = Field(primary_key=True, foreign_key="members.id")
    hash: str = secret_column()


class JoinLink(Owned, table=True):
    __tablename__ = "join_links"
    __table_args__ = (
        index("join_links_by_purpose", "workspace_id", "purpose", "id"),
        index("join_links_by_expiry", "expires_at"),
    )

    id: str = Field(primary_key=True)
    token_hash: str = secret_column(unique=True)
    purpose: str  # first_run, invitation or password
    person_id: str | None = Field(None, foreign_key="members.id")  # Whose password it sets.
    name: str = ""  # Whom it invites.
    created_at: float
    expires_at: float


class Throttle(SQLModel, table=True):
    __tablename__ = "throttles"
    __table_args__ = (index("throttles_by_age", "paid_off_at"),)

    id: str = Field(primary_key=True)
    paid_off_at: float
