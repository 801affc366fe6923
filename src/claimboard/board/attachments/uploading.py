"""attach_file. The file is written out of sight, a little at a time, and one commit then puts it on its task."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import Field

from claimboard.board.attachments import parts
from claimboard.board.basics.refusals import Refusal, invalid, not_found
from claimboard.board.basics.shapes import Id, Input
from claimboard.board.calls.operations import procedure
from claimboard.board.core import attachments, events, tasks, turns
from claimboard.board.core.attachments import LARGEST_BYTES, AttachmentView, FileName
from claimboard.board.policy import roles
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.store import REST_SECONDS, Store
from claimboard.board.storage.tables.attachments import Attachment
from claimboard.board.storage.tables.claims import Run
from claimboard.board.storage.tables.delegation import Thread
from claimboard.board.storage.transaction import Caller, Tx

ABANDONED_SECONDS = 600

Columns = dict[str, Any]


class Upload(Input):
    name: FileName
    task_id: Id | None = Field(None, description="With a turn's token, by default its own task")
    run_id: Id | None = Field(None, description="Or a run of yours, which names its task")


class AttachFile(Upload):
    content: bytes = Field(max_length=LARGEST_BYTES, strict=True)


@procedure(Who.ANYONE)
async def attach_file(store: Store, caller: Caller, args: AttachFile) -> AttachmentView:
    """A repeat gives the first attachment again."""
    columns = await asyncio.to_thread(attachments.measure, args.content)
    columns |= {"name": args.name, "author_id": caller.id} | await store.read(caller, partial(_place, args))
    if first := await store.read(caller, partial(_same, columns)):
        return first
    for abandoned in await store.read(caller, _abandoned):
        await store.write_until_done(caller, partial(parts.discard, abandoned))
    id = await store.write(caller, partial(_reserve, columns))
    try:
        for start in range(0, len(args.content), parts.BYTES_AT_ONCE):
            await store.write(caller, partial(_append, id, args.content[start : start + parts.BYTES_AT_ONCE]))
            await asyncio.sleep(REST_SECONDS)
        return await store.write(caller, partial(_attach, id, columns))
    finally:
        with suppress(Refusal):  # In an outage, it is left for a later upload to clear away.
            await store.write_until_done(caller, partial(parts.discard, id))


def _place(args: Upload, tx: Tx) -> Columns:
    """The task, and the caller's run on it if that is the latest."""
    roles.confirm(tx, may_have_waited=False)
    if args.run_id:
        run = tx.find(Run, args.run_id)
        if run is None or run.agent_id != tx.caller.id:
            raise not_found("run of yours", args.run_id)
        if args.task_id and tasks.find(tx, args.task_id, "taskId").id != run.task_id:
            raise invalid("taskId", "is not the task of that run", "Leave one of the two out.")
        return {"task_id": run.task_id, "run_id": run.id}
    task_id = tasks.find(tx, args.task_id, "taskId").id if args.task_id else _task_of_the_turn(tx)
    if task_id is None:
        raise invalid("taskId", "is needed, except in a turn that has a task", "Name the task, such as T-42.")
    run = tx.first("SELECT * FROM runs WHERE task_id = :id ORDER BY attempt DESC LIMIT 1", id=task_id)
    return {"task_id": task_id, "run_id": run.id if run and run.agent_id == tx.caller.id else None}


def _task_of_the_turn(tx: Tx) -> str | None:
    if not tx.caller.is_turn:
        return None
    turn = turns.of_caller(tx)
    subject = tx.find(Run, turn.run_id) or tx.find(Thread, turn.thread_id)
    return subject.task_id if subject else None


def _same(columns: Columns, tx: Tx) -> AttachmentView | None:
    found = tx.first(
        """SELECT * FROM attachments WHERE task_id = :task_id AND sha256 = :sha256 AND name = :name
             AND author_id = :author_id AND coalesce(run_id, '') = :run LIMIT 1""",
        **columns,
        run=columns["run_id"] or "",
    )
    return attachments.view(tx, found) if found else None


def _abandoned(tx: Tx) -> list[str]:
    """By a server that died while it wrote or deleted them."""
    return tx.column(
        "SELECT id FROM attachments WHERE workspace_id = :workspace AND task_id IS NULL AND created_at < :old",
        old=tx.now - ABANDONED_SECONDS,
    )


def _reserve(columns: Columns, tx: Tx) -> str:
    quota = attachments.quota(tx)
    if quota.used_bytes + columns["size"] > quota.most_bytes or quota.used_files >= quota.most_files:
        raise Refusal(
            "quota_exceeded",
            f"The workspace has no room for this file. Its attachments take {quota.used_bytes / 2**20:.1f} of "
            f"{quota.most_bytes / 2**20:g} MiB, in {quota.used_files:,} of {quota.most_files:,} files.",
            "A person can remove some, under Settings and then Limits.",
        )
    return str(tx.insert(Attachment, **columns | {"id": new_id("att"), "task_id": None}).id)


def _still_reserved(tx: Tx, id: str) -> Attachment:
    reserved = tx.find(Attachment, id)
    if reserved is None or reserved.created_at < tx.now - ABANDONED_SECONDS:
        raise Refusal("unavailable", "The upload took so long that it was given up.", "Send the file again.")
    return reserved


def _append(id: str, content: bytes, tx: Tx) -> None:
    parts.append(tx, _still_reserved(tx, id).id, content)


def _attach(id: str, columns: Columns, tx: Tx) -> AttachmentView:
    roles.confirm(tx, may_have_waited=True)
    if first := _same(columns, tx):
        return first
    attachment = _still_reserved(tx, id)
    tx.update(Attachment, attachment, task_id=columns["task_id"])
    events.log(
        tx, "attachment.added", attachment.task_id, attachment.run_id, attachment_id=id, name=attachment.name
    )
    return attachments.view(tx, attachment)
