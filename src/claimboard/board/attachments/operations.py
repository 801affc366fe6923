"""Listing attachments, fetching one, and removing one."""

import re
from functools import partial

from pydantic import Field

from claimboard.board.attachments import parts
from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import Id, Input, Output, Page, Write, bad_cursor
from claimboard.board.calls.operations import operation
from claimboard.board.core import attachments, events, tasks
from claimboard.board.core.attachments import AttachmentView, Quota
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.attachments import IS_ATTACHED, Attachment
from claimboard.board.storage.transaction import Tx


class ListAttachments(Page):
    task_id: Id | None = Field(None, description="Otherwise those of the whole workspace")


class Attachments(Output):
    attachments: list[AttachmentView]
    quota: Quota
    next_cursor: str | None


@operation(Who.ANYONE)
def list_attachments(tx: Tx, args: ListAttachments) -> Attachments:
    """The files on tasks, newest first, and how much of the quota they use. GET /api/v1/attachments/ID fetches
    one, and POST /api/v1/attachments?taskId=T-42&name=NAME attaches the request's body."""
    if args.cursor and not re.fullmatch(r"att_\w+", args.cursor):
        raise bad_cursor()
    task_id = args.task_id and tasks.find(tx, args.task_id, "taskId").id
    within = "task_id = :task" if task_id else f"workspace_id = :workspace AND {IS_ATTACHED}"
    older = "AND id < :cursor" if args.cursor else ""
    rows = tx.all(
        f"SELECT * FROM attachments WHERE {within} {older} ORDER BY id DESC LIMIT :limit",
        task=task_id,
        cursor=args.cursor,
        limit=args.limit + 1,
    )
    page, cursor = args.cut(rows, lambda row: row.id)
    views = [attachments.view(tx, row) for row in page]
    return Attachments(attachments=views, quota=attachments.quota(tx), next_cursor=cursor)


class FetchAttachment(Input):
    attachment_id: Id


class Fetched(Output):
    attachment: AttachmentView
    content: bytes


@operation(Who.ANYONE, public=False)
def fetch_attachment(tx: Tx, args: FetchAttachment) -> Fetched:
    """An attachment with its bytes, for the routes that serve it."""
    attachment = attachments.find(tx, args.attachment_id)
    content = parts.read(tx, attachment.id)
    if len(content) < attachment.size:
        raise Refusal("unavailable", "This file is still being imported.", "Try again in a moment.")
    return Fetched(attachment=attachments.view(tx, attachment), content=content)


class RemoveAttachment(Write):
    attachment_id: Id


@operation(Who.PEOPLE)
def remove_attachment(tx: Tx, args: RemoveAttachment) -> AttachmentView:
    """Delete an attachment for good, which frees its share of the quota. The task's history keeps its name."""
    attachment = attachments.find(tx, args.attachment_id)
    removed = attachments.view(tx, attachment)
    events.log(tx, "attachment.removed", attachment.task_id, attachment_id=attachment.id, name=removed.name)
    tx.update(Attachment, attachment, task_id=None)
    tx.sequel = partial(parts.discard, attachment.id)
    return removed
