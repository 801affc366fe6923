"""Issuing a token, and finding whom one stands for."""

from claimboard.board.basics.shapes import Input, Output
from claimboard.board.calls.operations import operation
from claimboard.board.core import uptime
from claimboard.board.core.members import Kind
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import digest, new_id, new_secret
from claimboard.board.storage.sql import Sql
from claimboard.board.storage.tables.members import Credential, Member
from claimboard.board.storage.transaction import Caller, Role, Tx

ACCESS_PREFIX = "cba"
BY_OWN_TOKEN = "credentials c JOIN members m ON m.id = c.member_id WHERE c.token_hash = :hash"
BY_ACCESS_TOKEN = """oauth_tokens t JOIN credentials c ON c.id = t.credential_id JOIN members m ON m.id = c.member_id
    WHERE t.id = :hash AND t.kind = 'access' AND t.expires_at > :now"""


def identify(sql: Sql, token: str, now: float, kinds: tuple[str, ...] | None = None) -> Caller | None:
    """Whose token this is, if it is still good and of one of these kinds."""
    found = sql.first(
        f"""SELECT m.id, m.workspace_id, m.name, m.kind, m.is_owner, c.id AS credential_id, c.kind AS token_kind
           FROM {BY_ACCESS_TOKEN if token.startswith(ACCESS_PREFIX) else BY_OWN_TOKEN}
             AND c.revoked_at IS NULL AND m.removed_at IS NULL
             AND (c.expires_at IS NULL OR c.expires_at > :now
                  OR (c.kind = 'turn' AND c.expires_at + {uptime.AWAY} > :now))""",
        hash=digest(token),
        now=now,
    )
    if found is None or (kinds is not None and found.token_kind not in kinds):
        return None
    if found.kind == "person":
        role = Role.OWNER if found.is_owner else Role.PERSON
    else:
        role = Role.TURN if found.token_kind == "turn" else Role.AGENT
    return Caller(found.id, found.workspace_id, found.name, role, found.credential_id)


def issue_token(
    tx: Tx,
    member_id: str,
    *,
    kind: str = "bearer",
    label: str = "",
    expires_at: float | None = None,
    token: str = "",
) -> tuple[str, Credential]:
    token = token or new_secret("cb")
    return token, admit(tx, member_id, digest(token), kind=kind, label=label, expires_at=expires_at)


def admit(
    tx: Tx,
    member_id: str,
    token_hash: str,
    *,
    kind: str = "bearer",
    label: str,
    expires_at: float | None = None,
) -> Credential:
    credential: Credential = tx.insert(
        Credential,
        id=new_id("crd"),
        member_id=member_id,
        token_hash=token_hash,
        kind=kind,
        label=label,
        issued_by=tx.actor_id,
        expires_at=expires_at,
    )
    return credential


class Identity(Output):
    id: str
    name: str
    kind: Kind
    is_owner: bool
    workspace_id: str
    workspace: str


@operation(Who.ANYONE)
def whoami(tx: Tx, args: Input) -> Identity:
    """Whom this token stands for."""
    return Identity(
        id=tx.caller.id,
        name=tx.caller.name,
        kind="person" if tx.caller.is_person else "agent",
        is_owner=tx.get(Member, tx.caller.id).is_owner,
        workspace_id=tx.workspace.id,
        workspace=tx.workspace.name,
    )
