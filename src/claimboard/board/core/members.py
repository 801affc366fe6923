"""Workspaces, people and agents, and the tokens by which they are known."""

import unicodedata
from typing import Literal

from claimboard.board.basics.refusals import Refusal, invalid
from claimboard.board.basics.shapes import Input, Name, Output, Write
from claimboard.board.calls.operations import Who, operation
from claimboard.board.core import events
from claimboard.board.storage.ids import digest, new_id, new_secret
from claimboard.board.storage.sql import Sql
from claimboard.board.storage.tables.members import Credential, Member, Workspace
from claimboard.board.storage.transaction import Caller, Tx

Kind = Literal["person", "agent"]
DEFAULT_WORKSPACE = "default"
MOST_CHOICES = 1000
ACCESS_PREFIX = "cba"
BY_OWN_TOKEN = "credentials c JOIN members m ON m.id = c.member_id WHERE c.token_hash = :hash"
BY_ACCESS_TOKEN = """oauth_tokens t JOIN credentials c ON c.id = t.credential_id JOIN members m ON m.id = c.member_id
    WHERE t.id = :hash AND t.kind = 'access' AND t.expires_at > :now"""


def identify(sql: Sql, token: str, now: float, kinds: tuple[str, ...] | None = None) -> Caller | None:
    """Whose token this is, if it is still good and of one of these kinds."""
    found = sql.first(
        f"""SELECT m.id, m.workspace_id, m.name, m.kind, m.is_owner, c.id AS credential_id, c.kind AS token_kind
           FROM {BY_ACCESS_TOKEN if token.startswith(ACCESS_PREFIX) else BY_OWN_TOKEN}
             AND c.revoked_at IS NULL AND m.removed_at IS NULL AND (c.expires_at IS NULL OR c.expires_at > :now)""",
        hash=digest(token),
        now=now,
    )
    if found is None or (kinds is not None and found.token_kind not in kinds):
        return None
    return Caller(
        id=found.id,
        workspace_id=found.workspace_id,
        name=found.name,
        is_person=found.kind == "person",
        is_owner=bool(found.is_owner),
        credential_id=found.credential_id,
        credential_kind=found.token_kind,
    )


def ensure_workspace(tx: Tx, name: str) -> str:
    """The id of the workspace with this name, which is created if it is missing."""
    existing = tx.value("SELECT id FROM workspaces WHERE name = :name", name=name)
    return str(existing or tx.insert(Workspace, id=new_id("wsp"), name=name).id)


def name_key(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def named(tx: Tx, kind: Kind, name: str) -> Member | None:
    member: Member | None = tx.first(
        """SELECT * FROM members
           WHERE workspace_id = :workspace AND kind = :kind AND name_key = :key AND removed_at IS NULL""",
        kind=kind,
        key=name_key(name),
    )
    return member


def resolve(tx: Tx, reference: str, field: str) -> Member:
    """The member that an argument names, by id, by name, or as `me`."""
    by_id = tx.find(Member, tx.caller.id if reference == "me" else reference)
    if by_id and by_id.removed_at is None:
        return by_id
    matches = [member for member in (named(tx, "agent", reference), named(tx, "person", reference)) if member]
    if len(matches) > 1:
        raise invalid(field, f"both an agent and a person are called {reference!r}", "Pass the id.")
    if not matches:
        message = f"{field}: there is no agent or person {reference!r} in this workspace."
        raise Refusal("not_found", message, "agent_list gives the agents' ids.", field=field)
    return matches[0]


def require_free_name(tx: Tx, kind: Kind, name: str) -> None:
    if named(tx, kind, name):
        raise Refusal("name_taken", f"Another {kind} is already called {name!r}.", "Choose another name.")


def count_people(tx: Tx) -> int:
    return int(
        tx.value(
            """SELECT count(*) FROM members
               WHERE workspace_id = :workspace AND kind = 'person' AND removed_at IS NULL"""
        )
    )


def choices(tx: Tx, *kinds: Kind) -> list[Member]:
    """Whom to offer. Each kind has its own limit, so that a crowd of agents hides no person."""
    statement = """SELECT * FROM members WHERE workspace_id = :workspace AND kind = :kind AND removed_at IS NULL
                   ORDER BY name_key LIMIT :limit"""
    return [member for kind in kinds for member in tx.all(statement, kind=kind, limit=MOST_CHOICES)]


def owner(tx: Tx) -> Member | None:
    person: Member | None = tx.first(
        """SELECT * FROM members
           WHERE workspace_id = :workspace AND kind = 'person' AND removed_at IS NULL AND is_owner"""
    )
    return person


def add(tx: Tx, kind: Kind, name: str) -> Member:
    """The first person in a workspace is its owner."""
    require_free_name(tx, kind, name)
    member: Member = tx.insert(
        Member,
        id=new_id("agt" if kind == "agent" else "usr"),
        kind=kind,
        name=name,
        name_key=name_key(name),
        is_owner=kind == "person" and count_people(tx) == 0,
    )
    events.log(tx, "member.added", member_id=member.id, kind=kind, name=name)
    return member


def issue_token(
    tx: Tx, member_id: str, *, kind: str = "bearer", label: str = "", expires_at: float | None = None
) -> tuple[str, Credential]:
    token = new_secret("cb")
    credential = tx.insert(
        Credential,
        id=new_id("crd"),
        member_id=member_id,
        token_hash=digest(token),
        kind=kind,
        label=label,
        issued_by=tx.actor_id,
        expires_at=expires_at,
    )
    return token, credential


class CreateAgent(Write):
    name: Name


class NewAgent(Output):
    agent_id: str
    name: str
    token: str


@operation(Who.PEOPLE)
def create_agent(tx: Tx, args: CreateAgent) -> NewAgent:
    """Add an agent to the workspace. Its token is shown this once."""
    agent = add(tx, "agent", args.name)
    token, _ = issue_token(tx, agent.id)
    return NewAgent(agent_id=agent.id, name=agent.name, token=token)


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
        is_owner=tx.caller.is_owner,
        workspace_id=tx.workspace.id,
        workspace=tx.workspace.name,
    )
