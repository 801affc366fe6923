"""How people get in: passwords, the one-time links that set them, terminals' logins, and the count of attempts."""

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


class ServerAddress(SQLModel, table=True):
    """Where the server last started, for the links that the command line makes. It has one row at most."""

    __tablename__ = "server_addresses"

    url: str = Field(primary_key=True)


class Login(SQLModel, table=True):
    """A terminal's request for a person's token."""

    __tablename__ = "logins"
    __table_args__ = (index("logins_by_expiry", "expires_at"),)

    # The hash of the token, which works once a person has confirmed the code.
    id: str = Field(primary_key=True)
    code: str = Field(unique=True)
    machine: str
    address: str
    state: str = "waiting"  # Then confirmed or denied.
    created_at: float
    expires_at: float


class Throttle(SQLModel, table=True):
    __tablename__ = "throttles"
    __table_args__ = (index("throttles_by_age", "paid_off_at"),)

    id: str = Field(primary_key=True)
    paid_off_at: float
