"""A connection lets one client act as one agent. It is a credential, from which codes and tokens descend."""

from typing import Literal

from claimboard.board.authentication import credentials, tokens
from claimboard.board.authentication.oauth import clients
from claimboard.board.basics.refusals import not_found
from claimboard.board.basics.shapes import Id, Name, Output, Write
from claimboard.board.calls.operations import operation
from claimboard.board.core import events, members
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import digest, new_secret
from claimboard.board.storage.tables.members import Credential, Member
from claimboard.board.storage.tables.oauth import OAuthChoice, OAuthClient, OAuthConnection, OAuthToken
from claimboard.board.storage.transaction import Tx

TokenKind = Literal["code", "access", "refresh"]
CODE_SECONDS = 600
IDLE_SECONDS = 90 * 86_400
# Several processes of one client may refresh with the same token at once. A later reuse means that it leaked.
GRACE_SECONDS = 60


class ApproveClient(Write):
    client_id: str
    redirect_uri: str | None = None
    code_challenge: str
    # The agent as which the client will act: one that exists, or a new one.
    agent: Id | None = None
    name: Name | None = None


class Approved(Output):
    code: str


def last_agent_of(tx: Tx, client: OAuthClient) -> Member | None:
    agent: Member | None = tx.first(
        """SELECT m.* FROM oauth_choices c JOIN members m ON m.id = c.agent_id
           WHERE c.person_id = :me AND c.client_name IN :names AND m.removed_at IS NULL
           ORDER BY c.client_name <> :id LIMIT 1""",
        names=_known_as(client),
        id=client.id,
    )
    return agent


def _known_as(client: OAuthClient) -> list[str]:
    """A client that registers gets a new id each time. One with a document has another name while that is unread."""
    return sorted({client.name, client.id}) if client.id.startswith("https://") else [client.name]


def _is_repeat(tx: Tx, choice: ApproveClient, agent: Member) -> bool:
    """Whether this person has already let the agent have this very request, as by a double click."""
    return bool(
        tx.value(
            """SELECT 1 FROM credentials c JOIN oauth_connections o ON o.id = c.id
               WHERE c.member_id = :agent AND c.kind = 'oauth' AND c.issued_by = :me
                 AND o.client_id = :client AND o.code_challenge = :challenge LIMIT 1""",
            agent=agent.id,
            client=choice.client_id,
            challenge=choice.code_challenge,
        )
    )


def _chosen_agent(tx: Tx, choice: ApproveClient) -> Member:
    if choice.name:
        made = members.named(tx, "agent", choice.name)
        return made if made and _is_repeat(tx, choice, made) else members.add(tx, "agent", choice.name)
    agent = tx.find(Member, choice.agent)
    if agent is None or agent.kind != "agent" or agent.removed_at:
        raise not_found("agent", choice.agent or "", "Choose one from the list, or name a new one.")
    return agent


@operation(Who.PEOPLE, public=False)
def approve_client(tx: Tx, args: ApproveClient) -> Approved:
    """For a request that the OAuth server has found to be valid."""
    client = clients.find(tx, args.client_id)
    if client is None:
        raise not_found("client", args.client_id, "Sign in again from the client.")
    agent, code = _chosen_agent(tx, args), new_secret("cbc")
    expires_at = tx.now + CODE_SECONDS
    # The credential's own secret is given to nobody.
    _, credential = credentials.issue_token(
        tx, agent.id, kind="oauth", label=client.name, expires_at=expires_at
    )
    tx.insert(
        OAuthConnection,
        id=credential.id,
        client_id=client.id,
        redirect_uri=args.redirect_uri,
        code_challenge=args.code_challenge,
    )
    tx.insert(OAuthToken, id=digest(code), credential_id=credential.id, kind="code", expires_at=expires_at)
    tx.update(OAuthClient, client, approved_at=tx.now)
    _remember(tx, client, agent)
    return Approved(code=code)


def _remember(tx: Tx, client: OAuthClient, agent: Member) -> None:
    """Its earlier sign-ins take its present name, so that they are listed as one."""
    tx.run(
        "DELETE FROM oauth_choices WHERE person_id = :me AND client_name IN :names", names=_known_as(client)
    )
    for name in _known_as(client):
        tx.insert(OAuthChoice, person_id=tx.caller.id, client_name=name, agent_id=agent.id)
    tx.run(
        """UPDATE credentials SET label = :name WHERE member_id = :agent AND kind = 'oauth'
           AND (SELECT client_id FROM oauth_connections o WHERE o.id = credentials.id) = :client""",
        name=client.name,
        agent=agent.id,
        client=client.id,
    )


def workspace_of(tx: Tx, secret: str) -> str | None:
    workspace_id: str | None = tx.value(
        "SELECT workspace_id FROM oauth_tokens WHERE id = :id", id=digest(secret)
    )
    return workspace_id


def find(tx: Tx, secret: str, kind: TokenKind) -> tuple[OAuthToken, OAuthConnection] | None:
    """An unexpired token of a connection that still stands. It may have been spent."""
    token: OAuthToken | None = tx.first(
        """SELECT t.* FROM oauth_tokens t
           JOIN credentials c ON c.id = t.credential_id JOIN members m ON m.id = c.member_id
           WHERE t.id = :id AND t.workspace_id = :workspace AND t.kind = :kind AND t.expires_at > :now
             AND c.revoked_at IS NULL AND m.removed_at IS NULL""",
        id=digest(secret),
        kind=kind,
    )
    return (token, tx.get(OAuthConnection, token.credential_id)) if token else None


def is_replay(tx: Tx, token: OAuthToken) -> bool:
    return token.spent_at is not None and (token.kind == "code" or tx.now > token.spent_at + GRACE_SECONDS)


def spend(tx: Tx, token: OAuthToken) -> None:
    tx.update(OAuthToken, token, spent_at=token.spent_at or tx.now)


def new_pair() -> tuple[str, str]:
    return new_secret(credentials.ACCESS_PREFIX), new_secret("cbr")


def keep_pair(tx: Tx, connection: OAuthConnection, access: str, refresh: str) -> None:
    lifetimes = [("access", access, tx.settings.access_token_seconds), ("refresh", refresh, IDLE_SECONDS)]
    for kind, secret, seconds in lifetimes:
        tx.insert(
            OAuthToken, id=digest(secret), credential_id=connection.id, kind=kind, expires_at=tx.now + seconds
        )
    credential = tx.get(Credential, connection.id)
    if connection.refreshed_at is None:
        events.log(
            tx,
            "client.connected",
            token_id=credential.id,
            member_id=credential.member_id,
            approved_by=credential.issued_by,
        )
    tx.update(OAuthConnection, connection, refreshed_at=tx.now)
    tx.update(Credential, credential, expires_at=tx.now + IDLE_SECONDS)


def end(tx: Tx, connection: OAuthConnection, reason: Literal["signed_out", "replayed"]) -> None:
    tokens.revoke(tx, tx.get(Credential, connection.id), reason)
