"""The clients that the server knows, by registration or from a metadata document. They belong to no workspace."""

import json

from claimboard.board.authentication import throttle
from claimboard.board.authentication.throttle import Allowance
from claimboard.board.basics.shapes import UNSTORABLE, Input, Output
from claimboard.board.calls.operations import procedure
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import digest, new_id
from claimboard.board.storage.store import Store
from claimboard.board.storage.tables.oauth import OAuthClient
from claimboard.board.storage.transaction import Caller, Tx

# Anybody may register, so only the newest of those that no person has approved are kept.
MOST_UNAPPROVED = 1000


def find(tx: Tx, id: str) -> OAuthClient | None:
    if UNSTORABLE.search(id):
        return None
    client: OAuthClient | None = tx.first("SELECT * FROM oauth_clients WHERE id = :id", id=id)
    return client


def register(tx: Tx, name: str, redirect_uris: list[str], secret: str | None, address: str) -> OAuthClient:
    throttle.charge(tx, Allowance(f"registrations from {address}", at_once=60, every_seconds=30))
    return _add(tx, new_id("cli"), name, redirect_uris, secret_hash=digest(secret) if secret else None)


class DescribeClient(Input):
    url: str
    name: str
    redirect_uris: list[str]
    fetched: bool


@procedure(Who.PEOPLE)
async def describe_client(store: Store, _: Caller, args: DescribeClient) -> Output:
    """Keeps what a metadata document said. The token endpoint reads this, and never fetches."""

    def keep(tx: Tx) -> None:
        fetched_at = tx.now if args.fetched else None
        if known := find(tx, args.url):
            uris = json.dumps(args.redirect_uris)
            tx.update(OAuthClient, known, name=args.name, redirect_uris=uris, fetched_at=fetched_at)
        else:
            _add(tx, args.url, args.name, args.redirect_uris, fetched_at=fetched_at)

    await store.write(None, keep)
    return Output()


def _add(tx: Tx, id: str, name: str, redirect_uris: list[str], **more: object) -> OAuthClient:
    tx.run(
        """DELETE FROM oauth_clients WHERE id IN (
               SELECT id FROM oauth_clients WHERE approved_at IS NULL
               ORDER BY created_at DESC LIMIT 10 OFFSET :kept)""",
        kept=MOST_UNAPPROVED - 1,
    )
    client: OAuthClient = tx.insert(
        OAuthClient, id=id, name=name, redirect_uris=json.dumps(redirect_uris), **more
    )
    return client
