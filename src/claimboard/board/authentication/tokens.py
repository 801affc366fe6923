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

WORKS = f"{IS_STANDING} AND (expires_at IS NULL OR expires_at > :now)"
# Of the member `m`. Not EXISTS, which PostgreSQL may answer by reading the whole table once.
HAS_ONE = f"((SELECT 1 FROM credentials WHERE member_id = m.id AND {WORKS} LIMIT 1) IS NOT NULL)"
WORKING = f"""
    SELECT c.*, m.kind AS member_kind
    FROM (SELECT * FROM credentials WHERE workspace_id = :workspace AND {WORKS}) c
    JOIN members m ON m.id = c.member_id WHERE m.removed_at IS NULL"""
# Each sign-in of a client has a credential `s`, since it may be on another machine. Those that nobody could tell
# from `c` are listed and revoked with it, as one.
ALIKE = f"""credentials s JOIN oauth_connections o ON o.id = s.id
    WHERE s.kind = 'oauth' AND s.member_id = c.member_id AND s.issued_by = c.issued_by AND s.label = c.label
      AND {WORKS}"""
IS_LISTED = f"(c.kind = 'bearer' OR c.id = (SELECT max(s.id) FROM {ALIKE} AND o.refreshed_at IS NOT NULL))"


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
    sign_ins: int = Field(0, description="How many of a client's sign-ins still work")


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
        f"""{WORKING} AND {IS_LISTED} AND {rights.visible_tokens(tx.caller)} {" ".join(filters)}
            ORDER BY c.id DESC LIMIT :limit""",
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
    vars(made).update(member_kind=member.kind)
    return NewToken(**_fields(tx, made), token=token)


def revoke_listed(tx: Tx, token_id: str) -> Token:
    row = tx.first(f"{WORKING} AND {rights.visible_tokens(tx.caller)} AND c.id = :id", id=token_id)
    if row is None:
        raise not_found("working token", token_id, "list_tokens gives the ids.")
    listed = Token(**_fields(tx, row))
    for credential in _sign_ins(tx, row) or [row]:
        revoke(tx, credential, "revoked")
    return listed


def revoke(tx: Tx, credential: Credential, reason: str) -> None:
    tx.update(Credential, credential, revoked_at=tx.now)
    events.log(tx, "token.revoked", token_id=credential.id, member_id=credential.member_id, reason=reason)


def revoke_issued_by(tx: Tx, person_id: str) -> list[Credential]:
    issued: list[Credential] = tx.all(
        f"SELECT * FROM credentials WHERE issued_by = :id AND {IS_STANDING}", id=person_id
    )
    for credential in issued:
        revoke(tx, credential, "issuer_removed")
    return issued


def _sign_ins(tx: Tx, row: Any) -> list[Any]:
    if row.kind != "oauth":
        return []
    named = "(SELECT member_id, issued_by, label FROM credentials WHERE id = :id)"
    return tx.all(f"SELECT s.*, o.refreshed_at FROM {named} c CROSS JOIN {ALIKE}", id=row.id)


def _fields(tx: Tx, row: Any) -> dict[str, Any]:
    copied = ("kind", "label", "member_id", "member_kind", "created_at", "expires_at")
    renewals = [each.refreshed_at for each in _sign_ins(tx, row) if each.refreshed_at]
    return {name: getattr(row, name) for name in copied} | {
        "token_id": row.id,
        "refreshed_at": max(renewals, default=None),
        "sign_ins": len(renewals),
        "member_name": tx.name_of(row.member_id),
        "issued_by_name": tx.name_of(row.issued_by),
    }
