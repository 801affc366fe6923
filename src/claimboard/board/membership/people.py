"""The people of a workspace: inviting, listing and removing them, and each one's own details."""

from typing import Annotated

from pydantic import StringConstraints

from claimboard.board.authentication import links, tokens
from claimboard.board.authentication.links import IS_INVITATION, Link
from claimboard.board.basics.forms import Form
from claimboard.board.basics.refusals import Refusal, not_found
from claimboard.board.basics.shapes import Id, Input, Name, Output, Page, Time, Write
from claimboard.board.calls.operations import operation
from claimboard.board.core import events, members
from claimboard.board.core.lifecycle import Cause
from claimboard.board.loop import overrides
from claimboard.board.membership import access
from claimboard.board.policy import rights
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.accounts import JoinLink, Password
from claimboard.board.storage.tables.members import Member
from claimboard.board.storage.transaction import Tx

MOST_INVITATIONS = 100
# One plain address, with nothing that a mail header would read as a second one.
Email = Annotated[
    str,
    StringConstraints(strip_whitespace=True, max_length=254),
    Form(
        r"([A-Za-z0-9.!#$%&'*+/=?^_`{|}~-]+@[A-Za-z0-9.-]+)?", "must be one address, such as ann@example.com"
    ),
]


class Person(Output):
    id: str
    name: str
    email: str | None
    is_owner: bool
    has_password: bool
    joined_at: Time


class People(Output):
    people: list[Person]
    next_cursor: str | None


class Invitation(Output):
    link_id: str
    name: str
    expires_at: Time


class Invitations(Output):
    invitations: list[Invitation]


class InvitePerson(Write):
    name: Name


class WithdrawInvitation(Write):
    link_id: Id


class AboutPerson(Write):
    id: Id


class UpdateAccount(Write):
    name: Name | None = None
    email: Email | None = None


class RemovedPerson(Output):
    id: str
    name: str
    revoked_tokens: int
    agents_without_tokens: list[str] = []


@operation(Who.PEOPLE)
def list_people(tx: Tx, args: Page) -> People:
    """The people in this workspace, by name."""
    rows: list[Member] = tx.all(
        """SELECT * FROM members
           WHERE workspace_id = :workspace AND kind = 'person' AND removed_at IS NULL AND name_key > :after
           ORDER BY name_key LIMIT :limit""",
        after=args.cursor or "",
        limit=args.limit + 1,
    )
    page, cursor = args.cut(rows, lambda person: person.name_key)
    return People(people=[_view(tx, person) for person in page], next_cursor=cursor)


@operation(Who.PEOPLE)
def get_account(tx: Tx, args: Input) -> Person:
    """Your own name and e-mail address."""
    return _view(tx, tx.get(Member, tx.caller.id))


@operation(Who.PEOPLE)
def update_account(tx: Tx, args: UpdateAccount) -> Person:
    """Change your name, or the e-mail address to which reminders go; "" removes it. Either serves to sign in."""
    me = tx.get(Member, tx.caller.id)
    for given in filter(None, (args.name, args.email)):
        members.require_free_to_sign_in_as(tx, given, apart_from=me.id)
    if args.name and args.name != me.name:
        tx.update(Member, me, name=args.name, name_key=members.name_key(args.name))
        events.log(tx, "member.renamed", member_id=me.id, name=me.name)
    if args.email is not None:
        tx.update(Member, me, email=args.email or None)
    return _view(tx, me)


@operation(Who.OWNER)
def invite_person(tx: Tx, args: InvitePerson) -> Link:
    """Make a link with which one person can join, within 7 days. It is shown this once; pass it on yourself."""
    members.require_free_name(tx, "person", args.name)
    if tx.value(f"SELECT count(*) FROM join_links WHERE {IS_INVITATION}") >= MOST_INVITATIONS:
        raise Refusal("too_many", f"{MOST_INVITATIONS} invitations are already open.", "Withdraw some first.")
    events.log(tx, "member.invited", name=args.name)
    return links.issue(tx, "invitation", name=args.name)


@operation(Who.OWNER)
def list_invitations(tx: Tx, args: Input) -> Invitations:
    """The invitations that can still be used."""
    rows: list[JoinLink] = tx.all(f"SELECT * FROM join_links WHERE {IS_INVITATION} ORDER BY id")
    return Invitations(invitations=[_invitation(link) for link in rows])


@operation(Who.OWNER)
def withdraw_invitation(tx: Tx, args: WithdrawInvitation) -> Invitation:
    """Stop a link from being used."""
    link = tx.find(JoinLink, args.link_id)
    if link is None:
        raise not_found(
            "open invitation", args.link_id, "It may have been used. list_people shows who joined."
        )
    tx.run("DELETE FROM join_links WHERE id = :id", id=link.id)
    return _invitation(link)


@operation(Who.OWNER)
def create_password_link(tx: Tx, args: AboutPerson) -> Link:
    """Make a link with which another person can choose a new password, within a day. It is shown this once."""
    person = _another_person(tx, args.id)
    events.log(tx, "member.password_link_made", member_id=person.id)
    return links.issue(tx, "password", person_id=person.id)


@operation(Who.OWNER)
def remove_person(tx: Tx, args: AboutPerson) -> RemovedPerson:
    """End a person's access at once, with every agent's token that they made and every client that they connected.
    Tasks that they had taken go back to todo, as do those of agents that are left with no token.
    What they did stays in the history."""
    person = _another_person(tx, args.id)
    tx.update(Member, person, removed_at=tx.now, email=None)
    tx.run("DELETE FROM passwords WHERE id = :id", id=person.id)
    links.withdraw_invitations(tx, person.name)
    events.log(tx, "member.removed", member_id=person.id, kind="person", name=person.name)
    for task in tx.all("SELECT * FROM tasks WHERE assignee_id = :id AND status = 'doing'", id=person.id):
        overrides.move(tx, task, Cause.OFFER, f"{person.name} was removed from the workspace.")
    access.free_work(tx, person, f"{person.name} was removed.")
    revoked = tokens.revoke_issued_by(tx, person.id)
    agents = access.free_work_of_agents_without_tokens(tx, sorted({each.member_id for each in revoked}))
    return RemovedPerson(
        id=person.id,
        name=person.name,
        revoked_tokens=len(revoked),
        agents_without_tokens=[agent.name for agent in agents],
    )


def _another_person(tx: Tx, id: str) -> Member:
    person = tx.find(Member, id)
    if person is None or person.kind != "person" or person.removed_at:
        raise not_found("person", id, "list_people gives the ids.")
    rights.require_to_reset_or_remove(person)
    return person


def _view(tx: Tx, person: Member) -> Person:
    return Person(
        id=person.id,
        name=person.name,
        email=person.email,
        is_owner=person.is_owner,
        has_password=tx.find(Password, person.id) is not None,
        joined_at=person.created_at,
    )


def _invitation(link: JoinLink) -> Invitation:
    return Invitation(link_id=link.id, name=link.name, expires_at=link.expires_at)
