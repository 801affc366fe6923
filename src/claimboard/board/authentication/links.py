"""One-time links, at which a person chooses a password: on first run, by invitation, or to recover."""

from dataclasses import dataclass
from typing import Literal

from claimboard.board.authentication import passwords
from claimboard.board.authentication.passwords import NewPassword
from claimboard.board.authentication.sessions import SignedIn
from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import Input, Name, Output, Time
from claimboard.board.calls.operations import procedure
from claimboard.board.core import members
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import digest, new_id, new_secret
from claimboard.board.storage.store import Store
from claimboard.board.storage.tables.accounts import JoinLink, Password
from claimboard.board.storage.tables.members import Member
from claimboard.board.storage.transaction import Caller, Tx

Purpose = Literal["first_run", "invitation", "password"]
DAY = 86_400
LIFETIMES: dict[Purpose, int] = {"first_run": DAY, "invitation": 7 * DAY, "password": DAY}
IS_INVITATION = "workspace_id = :workspace AND purpose = 'invitation' AND expires_at > :now"


class Link(Output):
    link_id: str
    url: str
    expires_at: Time


@dataclass(frozen=True)
class Offer:
    """What a link would do if it were used now."""

    link: JoinLink
    workspace: str
    person: Member | None  # None if it adds a new one.


class Join(Input):
    token: str
    name: Name
    password: NewPassword


def issue(
    tx: Tx, purpose: Purpose, *, person_id: str | None = None, name: str = "", base_url: str | None = None
) -> Link:
    token = new_secret("cbl")
    link = tx.insert(
        JoinLink,
        id=new_id("lnk"),
        token_hash=digest(token),
        purpose=purpose,
        person_id=person_id,
        name=name,
        expires_at=tx.now + LIFETIMES[purpose],
    )
    return Link(
        link_id=link.id, url=f"{base_url or tx.settings.base_url}/join/{token}", expires_at=link.expires_at
    )


def for_first_run(tx: Tx) -> Link | None:
    """None once the owner has a password. Earlier links stay good, since other processes print their own."""
    owner = members.owner(tx)
    return None if owner and tx.find(Password, owner.id) else issue(tx, "first_run")


def withdraw_invitations(tx: Tx, *names: str) -> None:
    """Somebody who was invited twice would otherwise keep a way in, even after their removal."""
    keys = {members.name_key(name) for name in names}
    invitations = tx.all(f"SELECT id, name FROM join_links WHERE {IS_INVITATION}")
    spare = [link.id for link in invitations if members.name_key(link.name) in keys]
    tx.run("DELETE FROM join_links WHERE id IN :ids", ids=spare)


async def offer(store: Store, token: str) -> Offer:
    """Looking changes nothing: chat programs open a link to preview it."""
    link = await store.read(None, lambda tx: _find(tx, token))
    return await store.read(link.workspace_id, lambda tx: _offer(tx, token))


@procedure(Who.STRANGERS)
async def join(store: Store, _: Caller, args: Join) -> SignedIn:
    """Uses the link up, and gives a session."""
    offered = await offer(store, args.token)
    hash = await passwords.hashed(args.password)

    def use(tx: Tx) -> str:
        person = _offer(tx, args.token).person or members.add(tx, "person", args.name)
        tx.run("DELETE FROM join_links WHERE id = :id", id=offered.link.id)
        withdraw_invitations(tx, offered.link.name, person.name)
        return passwords.set_password(tx, person.id, hash)

    return SignedIn(session_key=await store.write(offered.link.workspace_id, use))


def _find(tx: Tx, token: str) -> JoinLink:
    link: JoinLink | None = tx.first(
        "SELECT * FROM join_links WHERE token_hash = :hash AND expires_at > :now", hash=digest(token)
    )
    if link is None:
        raise _spent()
    return link


def _offer(tx: Tx, token: str) -> Offer:
    link = _find(tx, token)
    # The command line may have made an owner since a first-run link was printed.
    person = members.owner(tx) if link.purpose == "first_run" else tx.find(Member, link.person_id)
    if person and (person.removed_at or (link.purpose == "first_run" and tx.find(Password, person.id))):
        raise _spent()
    return Offer(link, tx.workspace.name, person)


def _spent() -> Refusal:
    return Refusal(
        "not_found",
        "It has been used, has expired or was withdrawn.",
        "If you have chosen a password, sign in. Otherwise ask the owner for a new link.",
    )
