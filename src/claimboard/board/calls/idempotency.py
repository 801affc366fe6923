"""Gives a repeated write its first result again."""

import hashlib
import os

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import Output, Write
from claimboard.board.calls.operations import Operation
from claimboard.board.storage.ids import digest
from claimboard.board.storage.tables.records import IdempotentResult
from claimboard.board.storage.transaction import Tx

KEPT_SECONDS = 86_400
NONCE_BYTES = 12


def once(tx: Tx, operation: Operation, args: Write) -> Output:
    """A result may hold a token, so it is sealed under the call itself, of which only a hash is stored.

    Other arguments make another key, and that is also how a conflict shows.
    Stored results outlive an upgrade, so a field that is added to a write's result has a default.
    """
    id = digest(f"{tx.caller.id} {args.idempotency_key}")
    call = f"{tx.caller.id} {operation.name} {args.model_dump_json(exclude_unset=True)}"
    cipher = AESGCM(hashlib.sha256(call.encode()).digest())
    tx.run("DELETE FROM idempotent_results WHERE id = :id AND expires_at <= :now", id=id)
    if first := tx.find(IdempotentResult, id):
        try:
            opened = cipher.decrypt(first.sealed[:NONCE_BYTES], first.sealed[NONCE_BYTES:], None)
        except InvalidTag:
            raise Refusal(
                "idempotency_conflict",
                "This idempotencyKey was already used for a different call.",
                "Use a new key for a new call, or repeat the first call exactly.",
            ) from None
        return operation.gives.model_validate_json(opened)
    result = operation.rule(tx, args)
    nonce = os.urandom(NONCE_BYTES)
    sealed = nonce + cipher.encrypt(nonce, result.model_dump_json().encode(), None)
    tx.insert(IdempotentResult, id=id, expires_at=tx.now + KEPT_SECONDS, sealed=sealed)
    return result
