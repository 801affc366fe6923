"""The clients that the server knows, by registration or from a metadata document. They belong to no workspace."""

import json

from claimboard.board.authentication import throttle
from claimboard.board.authentication.throttle import Allowance
from claimboard.board.basics.shapes import UNSTORABLE
from claimboard.board.storage.ids import digest, new_id
from claimboard.board.storage.tables.oauth import OAuthClient
from claimboard.board.storage.transaction import Tx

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


def describe(tx: Tx, url: str, name: str, redirect_uris: list[str], *, fetched: bool) -> None:
    """Keeps what a metadata document said. The token endpoint reads this, and never fetches."""
    fetched_at = tx.now if fetched else None
    if known := find(tx, url):
        tx.update(
            OAuthClient, known, name=name, redirect_uris=json.dumps(redirect_uris), fetched_at=fetched_at
        )
    else:
        _add(tx, url, name, redirect_uris, fetched_at=fetched_at)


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
