"""Identifiers and secrets."""

import hashlib
import secrets
import time
import uuid


def new_uuid() -> uuid.UUID:
    """A version 7 UUID: ids sort by age, so lists page by id and indexes grow at one end."""
    milliseconds, nanoseconds = divmod(time.time_ns(), 1_000_000)
    fraction = nanoseconds * 4096 // 1_000_000
    return uuid.UUID(int=milliseconds << 80 | 7 << 76 | fraction << 64 | 2 << 62 | secrets.randbits(62))


def new_id(prefix: str) -> str:
    return f"{prefix}_{new_uuid().hex}"


def new_secret(prefix: str) -> str:
    return f"{prefix}_{secrets.token_hex(20)}"


def digest(text: str) -> str:
    """What is stored in place of a secret. Secrets are long and random, so a fast hash is enough."""
    return hashlib.sha256(text.encode()).hexdigest()
