"""Uploading the files that a turn's receipt names. They come from its own folder alone, and hold no secret."""

import codecs
import os
import re
import stat
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from claimboard.cli.client import LARGEST_ATTACHMENT
from claimboard.cli.files import own_folders
from claimboard.cli.output import note, one_line
from claimboard.cli.patience import Patient
from claimboard.cli.prose import Json
from claimboard.cli.refusals import Refused, refusal
from claimboard.cli.runner.journal import Journal
from claimboard.cli.runner.masking import Mask

MOST_FILES = 20
RECEIPTS_READ = 5  # Other runs' late receipts may have come after this run's.


@dataclass(frozen=True)
class Source:
    """Where a turn's files may come from."""

    folder: Path
    # Given a file's path within the folder, and its content: why it must not leave, or None.
    objection: Callable[[Path, bytes], str | None]

    def read(self, uri: str) -> tuple[str, bytes]:
        """The file's name and content."""
        named = unquote(re.sub("^file:(//(localhost)?)?", "", uri)) if uri.startswith("file:") else uri
        folder = self.folder.resolve()
        path = Path(os.path.realpath(folder / named))
        if not path.is_relative_to(folder):
            raise withheld("It is outside the folder in which the command ran.")
        # A pipe would keep an ordinary open waiting.
        with open(
            path, "rb", opener=lambda at, how: os.open(at, how | os.O_NONBLOCK | os.O_NOFOLLOW)
        ) as file:
            found = os.fstat(file.fileno())
            if not stat.S_ISREG(found.st_mode):
                raise withheld("It is not a plain file.")
            if found.st_nlink > 1:
                raise withheld("It is a hard link, which may lead outside the folder.")
            content = file.read(LARGEST_ATTACHMENT + 1)
        if why := self.objection(path.relative_to(folder), content):
            raise withheld(why)
        return Path(named).name, content


def own_folder() -> Source:
    """The runner's own, which may well be a person's home."""

    def objection(path: Path, _: bytes) -> str | None:
        if any(part.startswith(".") for part in path.parts):
            return "Outside a repository, no hidden file is sent."
        is_ours = any(path.resolve().is_relative_to(own.resolve()) for own in own_folders())
        return "It is one of Claimboard's own files." if is_ours else None

    return Source(Path(), objection)


def withheld(why: str) -> Refused:
    return refusal("forbidden", why, "Attach another file.")


def without_secrets(content: bytes, mask: Mask) -> bytes:
    """Refuses a file that holds one of the mask's own secrets. In text, what only looks like one is hidden."""
    if len(content) > LARGEST_ATTACHMENT:
        return content  # It may have been read only in part, and the upload refuses it.
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = content.decode("utf-16", "replace").encode() if is_wide else content
    if mask.finds_a_value(content) or mask.finds_a_value(text):
        raise withheld("It holds a secret of the environment.")
    is_text = b"\0" not in text[:8000]  # As git decides it.
    return hidden if is_text and (hidden := mask.hide_in_bytes(text)) != text else content


def attach_named_files(patient: Patient, claim: Json, source: Source, mask: Mask, journal: Journal) -> None:
    """A file that cannot be attached costs the turn nothing. The log says why."""

    def tell(text: str) -> None:
        journal.add("note", text)
        note(f"claimboard: {mask.hide(os.fsencode(one_line(text)))}")

    try:
        uris = _named_files(patient.call, claim)
    except Refused as refused:
        return tell(f"The receipt could not be read, so no file was attached. {refused.body['message']}")
    for uri in uris[:MOST_FILES]:
        try:
            name, content = source.read(uri)
            patient.attach(mask.hide(os.fsencode(name)), without_secrets(content, mask), runId=claim["runId"])
        except (Refused, OSError, ValueError) as problem:
            why = problem.body["message"] if isinstance(problem, Refused) else "It cannot be read."
            tell(f"{uri[:200]} was not attached. {why}")
    if len(uris) > MOST_FILES:
        tell(f"Only the first {MOST_FILES} of the receipt's {len(uris):,} files were looked at.")
    return None


def _named_files(call: Callable[..., Any], claim: Json) -> list[str]:
    receipts = call("get_task", id=claim["task"]["id"], limit=RECEIPTS_READ)["receipts"]
    artifacts = (each for made in receipts if made["runId"] == claim["runId"] for each in made["artifacts"])
    uris = (
        each["uri"].strip()
        for each in artifacts
        if isinstance(each, dict)
        and str(each.get("kind")).lower() == "file"
        and isinstance(each.get("uri"), str)
    )
    return [uri for uri in dict.fromkeys(uris) if not uri.lower().startswith(("http://", "https://"))]
