"""Making, listing and revoking bearer tokens, and the connections of OAuth clients with them."""

from typing import Any, Literal

from pydantic import Field

from claimboard.board.authentication import credentials
from claimboard.board.basics.refusals import not_found
from claimboard.board.basics.shapes import Id, Name, Output, Page, Time, Write
from claimboard.board.calls.operations import operation
from claimboard.board.core import events, members
from claimboard.board.policy import rights
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.members import IS_STANDING, Credential
from claimboard.board.storage.transaction import Tx

WORKING = f"""
    SELECT c.*, m.kind AS member_kind, o.refreshed_at
    FROM (SELECT * FROM credentials WHERE workspace_id = :workspace AND {IS_STANDING}) c
    JOIN members m ON m.id = c.member_id LEFT JOIN oauth_connections o ON o.id = c.id
    WHERE m.removed_at IS NULL AND (c.expires_at IS NULL OR c.expires_at > :now)"""


class Token(Output):
    token_id: str
    kind: Literal["bearer", "oauth"]
    label: str
    member_id: str
    member_name: str | None
    member_kind: members.Kind
    issued_by_name: str | None
    created_at: Time
    expires_at: Time | None
    refreshed_at: Time | None


class NewToken(Token):
    token: str


class Tokens(Output):
    tokens: list[Token]
    next_cursor: str | None


class ListTokens(Page):
    member: Id | None = None
    kind: Literal["bearer", "oauth"] | None = None


class CreateToken(Write):
    member: Id = Field(description="An agent's id or name, or `me`.")
    label: Name | None = None
    days: float | None = Field(None, gt=0, le=3650, description="Until it expires. By default it does not.")


class RevokeToken(Write):
    token_id: Id


@operation(Who.PEOPLE)
def list_tokens(tx: Tx, args: ListTokens) -> Tokens:
    """The bearer tokens and connected OAuth clients that work now, newest first: the agents' and your own.
    The owner sees everybody's."""
    member = members.resolve(tx, args.member, "member") if args.member else None
    filters = [
        *(["AND c.member_id = :member"] if member else []),
        *(["AND c.kind = :kind"] if args.kind else []),
        *(["AND c.id < :before"] if args.cursor else []),
    ]
    rows = tx.all(
        f"{WORKING} AND {rights.visible_tokens(tx.caller)} {' '.join(filters)} ORDER BY c.id DESC LIMIT :limit",
        member=member and member.id,
        kind=args.kind,
        before=args.cursor,
        limit=args.limit + 1,
    )
    page, cursor = args.cut(rows, lambda row: row.id)
    return Tokens(tokens=[Token(**_fields(tx, row)) for row in page], next_cursor=cursor)


@operation(Who.PEOPLE)
def create_token(tx: Tx, args: CreateToken) -> NewToken:
    """Make another bearer token for an agent, or one with your own rights. It is shown this once."""
    member = members.resolve(tx, args.member, "member")
    rights.require_to_make_token_for(tx.caller, member)
    expires_at = tx.now + args.days * 86_400 if args.days else None
    token, made = credentials.issue_token(tx, member.id, label=args.label or "", expires_at=expires_at)
    events.log(tx, "token.created", token_id=made.id, member_id=member.id)
    vars(made).update(member_kind=member.kind, refreshed_at=None)
    return NewToken(**_fields(tx, made), token=token)


@operation(Who.PEOPLE)
def revoke_token(tx: Tx, args: RevokeToken) -> Token:
    """End a bearer token, or disconnect an OAuth client, from its next call on. The agent and its mail stay."""
    row = tx.first(f"{WORKING} AND {rights.visible_tokens(tx.caller)} AND c.id = :id", id=args.token_id)
    if row is None:
        raise not_found("working token", args.token_id, "list_tokens gives the ids.")
    revoke(tx, row, "revoked")
    return Token(**_fields(tx, row))


def revoke(tx: Tx, credential: Credential, reason: str) -> None:
    tx.update(Credential, credential, revoked_at=tx.now)
    events.log(tx, "token.revoked", token_id=credential.id, member_id=credential.member_id, reason=reason)


def revoke_issued_by(tx: Tx, person_id: str) -> int:
    issued: list[Credential] = tx.all(
        f"SELECT * FROM credentials WHERE issued_by = :id AND {IS_STANDING}", id=person_id
    )
    for credential in issued:
        revoke(tx, credential, "issuer_removed")
    return len(issued)


def _fields(tx: Tx, row: Any) -> dict[str, Any]:
    copied = ("kind", "label", "member_id", "member_kind", "created_at", "expires_at", "refreshed_at")
    return {name: getattr(row, name) for name in copied} | {
        "token_id": row.id,
        "member_name": tx.name_of(row.member_id),
        "issued_by_name": tx.name_of(row.issued_by),
    }
