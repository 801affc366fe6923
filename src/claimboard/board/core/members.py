"""Workspaces, and finding and adding their people and agents."""

import unicodedata
from typing import Literal

from claimboard.board.basics.refusals import Refusal, invalid
from claimboard.board.core import events
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.members import Member, Workspace
from claimboard.board.storage.transaction import Tx

Kind = Literal["person", "agent"]
DEFAULT_WORKSPACE = "default"
MOST_CHOICES = 1000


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


def resolve(tx: Tx, reference: str, field: str, *, even_removed: bool = False) -> Member:
    """The member that an argument names, by id, by name, or as `me`. One who was removed has only an id."""
    by_id = tx.find(Member, tx.caller.id if reference == "me" else reference)
    if by_id and (even_removed or by_id.removed_at is None):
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
    if kind == "person":
        require_free_to_sign_in_as(tx, name)


def require_free_to_sign_in_as(tx: Tx, name_or_email: str, *, apart_from: str = "") -> None:
    """People sign in by either, so no name may be another's address."""
    if tx.value(
        """SELECT 1 FROM members
           WHERE workspace_id = :workspace AND kind = 'person' AND removed_at IS NULL AND id <> :other
             AND (name_key = :key OR lower(email) = :key)""",
        key=name_key(name_or_email),
        other=apart_from,
    ):
        message = f"Another person already signs in as {name_or_email!r}."
        raise Refusal("name_taken", message, "Choose another.")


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
