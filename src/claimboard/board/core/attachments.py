"""What an attachment is: its limits, its name and type, and how callers see it."""

import hashlib
import re
import unicodedata
from typing import Annotated, Any

from pydantic import AfterValidator, Field, StringConstraints

from claimboard.board.basics.refusals import not_found
from claimboard.board.basics.shapes import Output, Time, one_line
from claimboard.board.core import tasks
from claimboard.board.storage.tables.attachments import Attachment
from claimboard.board.storage.transaction import Tx

LARGEST_BYTES = 10 * 2**20
# A workspace's quota. In an export the bytes grow by a third, and an import takes 100 MiB.
QUOTA_BYTES, QUOTA_FILES = 64 * 2**20, 5000
ROUTE = "/api/v1/attachments"

# Pictures that can hold no script, by their first bytes. A browser is shown nothing else.
PICTURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"(?s)RIFF....WEBP",
}
ANY_FILE = "application/octet-stream"


def _plain_name(given: str) -> str:
    """Without folders, and without the characters that hide or reorder others."""
    last = one_line(re.split(r"[/\\]", given)[-1])
    name = "".join("_" if unicodedata.category(each) in ("Cc", "Cf") else each for each in last)
    if not name.strip("."):
        raise ValueError("must be a file's name")
    return name


FileName = Annotated[str, StringConstraints(max_length=255), AfterValidator(_plain_name)]


def measure(content: bytes) -> dict[str, Any]:
    """The columns that follow from the content."""
    kind = next((kind for kind, start in PICTURES.items() if re.match(start, content)), ANY_FILE)
    return {"media_type": kind, "size": len(content), "sha256": hashlib.sha256(content).hexdigest()}


class AttachmentView(Output):
    attachment_id: str
    key: str = Field(description="Its task's")
    run_id: str | None
    name: str
    media_type: str
    size: int
    sha256: str
    by: str
    by_name: str | None
    at: Time
    url: str = Field(description="A GET with your token gives the file")

    @property
    def is_picture(self) -> bool:
        return self.media_type in PICTURES


def view(tx: Tx, attachment: Attachment) -> AttachmentView:
    return AttachmentView(
        attachment_id=attachment.id,
        key=tasks.key(tx.first("SELECT number FROM tasks WHERE id = :id", id=attachment.task_id)),
        run_id=attachment.run_id,
        name=attachment.name,
        media_type=attachment.media_type,
        size=attachment.size,
        sha256=attachment.sha256,
        by=attachment.author_id,
        by_name=tx.name_of(attachment.author_id),
        at=attachment.created_at,
        url=f"{tx.settings.base_url}{ROUTE}/{attachment.id}",
    )


def find(tx: Tx, id: str) -> Attachment:
    attachment = tx.find(Attachment, id)
    if attachment is None or attachment.task_id is None:
        raise not_found("attachment", id, "It may have been removed. list_attachments shows those there are.")
    return attachment


def latest(tx: Tx, task_id: str, most: int) -> list[AttachmentView]:
    """Oldest first."""
    rows = tx.all(
        "SELECT * FROM attachments WHERE task_id = :id ORDER BY id DESC LIMIT :most", id=task_id, most=most
    )
    return [view(tx, row) for row in reversed(rows)]


class Quota(Output):
    used_bytes: int
    most_bytes: int
    used_files: int
    most_files: int


def quota(tx: Tx) -> Quota:
    """Uploads that are under way count, so that several cannot pass it together."""
    used = tx.first(
        "SELECT count(*) AS files, sum(size) AS size FROM attachments WHERE workspace_id = :workspace"
    )
    return Quota(
        used_bytes=used.size or 0, most_bytes=QUOTA_BYTES, used_files=used.files, most_files=QUOTA_FILES
    )
