"""Checks an export's attachments as an upload would have been checked."""

from base64 import b64decode
from collections import defaultdict
from typing import Any

from claimboard.board.attachments.parts import BYTES_AT_ONCE
from claimboard.board.core import attachments


def first_damaged(files: list[dict[str, Any]], parts: list[dict[str, Any]]) -> str | None:
    """The name of a file whose parts do not add up to its size, hash and type, or the id of one that is missing."""
    encoded = defaultdict(list)
    for part in parts:
        encoded[part["attachment_id"]].append(part["content"])
    for file in files:
        try:
            pieces = [b64decode(each, validate=True) for each in encoded.pop(file["id"], ())]
        except ValueError:
            return str(file["name"])
        is_too_large = file["size"] > attachments.LARGEST_BYTES or any(len(p) > BYTES_AT_ONCE for p in pieces)
        if is_too_large or not attachments.measure(b"".join(pieces)).items() <= file.items():
            return str(file["name"])
    return next(iter(encoded), None)
