"""From the bytes of an uploaded file to the plan of its import."""

import gzip
import io
import json
import zlib
from typing import Annotated

from pydantic import StringConstraints

from claimboard.board.basics.refusals import Refusal, invalid
from claimboard.board.policy import rights
from claimboard.board.storage.store import Store
from claimboard.board.storage.transaction import Caller
from claimboard.board.transfer.importing import restoring
from claimboard.board.transfer.importing.drafts import BadFile
from claimboard.board.transfer.importing.plans import Options, Plan, plan_tasks

# Restoring holds the whole workspace in memory, at about six times this size.
MAX_UNPACKED_BYTES = 400 * 2**20


class FileOptions(Options):
    encoding: Annotated[str, StringConstraints(pattern=r"^[\w-]{1,40}$")] | None = None


def plan_import(store: Store, caller: Caller, data: bytes, options: FileOptions) -> Plan:
    if is_packed(data):  # Before it is unpacked, which can take much memory.
        rights.require_to_unpack(caller)
    text = _decode(_unpack(data) if is_packed(data) else data, options.encoding)
    if restoring.is_export(text):
        return restoring.plan_restore(store, caller, text, options)
    if is_packed(data):
        raise BadFile("Only a workspace's export may be compressed.", "Unpack the file, and import that.")
    return plan_tasks(store, caller, text, options)


def is_packed(data: bytes) -> bool:
    """With gzip, which lets a large workspace's export fit into a request."""
    return data.startswith(b"\x1f\x8b")


def _unpack(data: bytes) -> bytes:
    try:
        with gzip.open(io.BytesIO(data)) as file:
            unpacked = file.read(MAX_UNPACKED_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise BadFile(f"The compressed file is damaged ({error}).", "Compress the export again.") from None
    if len(unpacked) > MAX_UNPACKED_BYTES:
        raise Refusal(
            "too_large",
            f"An export may have {MAX_UNPACKED_BYTES >> 20} MiB once it is unpacked.",
            "Move a larger workspace with `claimboard admin backup` and `claimboard admin restore`.",
        )
    return unpacked


def _decode(data: bytes, encoding: str | None) -> str:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise BadFile(
            "This is a workbook or an archive, not text.", "Save the sheet as CSV UTF-8, and import that."
        )
    try:
        return data.decode(encoding or json.detect_encoding(data))
    except LookupError:
        raise invalid(
            "encoding", "is not a known encoding", "Pass one such as cp1252 or shift_jis."
        ) from None
    except UnicodeError as error:
        raise BadFile(
            f"The file's encoding is not {encoding or 'UTF-8 or UTF-16'} ({error}).",
            "Save it as UTF-8, or name its encoding: --encoding cp1252 reads Western Excel's plain CSV.",
        ) from None
