"""OAuth clients, their connections to agents, and the short-lived tokens of each connection."""

from sqlmodel import Field, SQLModel

from claimboard.board.storage.tables.columns import Owned, index, secret_column


class OAuthClient(SQLModel, table=True):
    __tablename__ = "oauth_clients"
    __table_args__ = (index("unapproved_oauth_clients", "created_at", where="approved_at IS NULL"),)

    id: str = Field(primary_key=True)  # Chosen at registration, or the address of its metadata document.
    name: str
    redirect_uris: str
    secret_hash: str | None = secret_column(None)
    fetched_at: float | None = None  # When its metadata document was last read.
    created_at: float
    approved_at: float | None = None


class OAuthConnection(Owned, table=True):
    """What a person approved. Its credential stays the same while its tokens come and go, and revoking ends all."""

    __tablename__ = "oauth_connections"

    id: str = Field(primary_key=True, foreign_key="credentials.id", ondelete="CASCADE")
    client_id: str
    redirect_uri: str | None
    code_challenge: str
    refreshed_at: float | None = None


class OAuthToken(Owned, table=True):
    __tablename__ = "oauth_tokens"
    __table_args__ = (
        index("oauth_tokens_by_expiry", "expires_at"),
        index("oauth_tokens_by_credential", "credential_id"),
    )

    id: str = Field(primary_key=True)  # The token's hash.
    credential_id: str = Field(foreign_key="credentials.id", ondelete="CASCADE")
    kind: str  # code, access or refresh
    expires_at: float
    spent_at: float | None = None


class OAuthChoice(Owned, table=True):
    """The agent that a person last chose for a client. It outlives the connection."""

    __tablename__ = "oauth_choices"

    # By the client's name, since one that registers anew gets another id, or by the address of its document.
    person_id: str = Field(primary_key=True, foreign_key="members.id")
    client_name: str = Field(primary_key=True)
    agent_id: str = Field(foreign_key="members.id")
