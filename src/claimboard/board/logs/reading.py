"""get_run_log and get_thread_log."""

import re
from typing import Annotated

from pydantic import Field, StringConstraints

from claimboard.board.basics.refusals import not_found
from claimboard.board.basics.shapes import Id, Input, Output, bad_cursor
from claimboard.board.calls.operations import operation
from claimboard.board.core import logs
from claimboard.board.core.logs import LogEntry
from claimboard.board.delegation import threads
from claimboard.board.loop import leases
from claimboard.board.policy import rights
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.claims import Run
from claimboard.board.storage.transaction import Tx


class GetLog(Input):
    cursor: Annotated[str, StringConstraints(max_length=400)] | None = None


class Log(Output):
    entries: list[LogEntry]
    more: bool = Field(description="Further entries are there already")
    next_cursor: str | None = Field(
        description="Leads to what is or will be added. Null at the end of the log"
    )


class GetRunLog(GetLog):
    run_id: Id


@operation(Who.ANYONE, own_rate=True)
def get_run_log(tx: Tx, args: GetRunLog) -> Log:
    """What a runner's command said and did in a run, oldest first, for 30 days. For people and the run's own
    agent. To follow it, call again with nextCursor until that is null."""
    run = tx.find(Run, args.run_id)
    if run is None:
        raise not_found("run", args.run_id, "Pass a runId from get_task.")
    rights.require_to_read_log(tx.caller, run.agent_id)
    return _page(tx, run.id, args, is_open=leases.is_live(run))


class GetThreadLog(GetLog):
    thread_id: Id
    of_sender: bool = Field(False, description="What the sender's command did with the result, instead")


@operation(Who.ANYONE, own_rate=True)
def get_thread_log(tx: Tx, args: GetThreadLog) -> Log:
    """As get_run_log, for the turns that answer a thread. For people and the agent whose turns they are."""
    thread = threads.find(tx, args.thread_id)
    rights.require_to_read_log(tx.caller, thread.sender_id if args.of_sender else thread.recipient_id)
    log_id = logs.of_sender(thread.id) if args.of_sender else thread.id
    return _page(tx, log_id, args, is_open=thread.closed_at is None)


def _page(tx: Tx, log_id: str, args: GetLog, *, is_open: bool) -> Log:
    if args.cursor and not re.fullmatch("[0-9]{1,18}", args.cursor):
        raise bad_cursor()
    stretch = logs.after(tx, log_id, int(args.cursor or 0))
    goes_on = stretch.more or is_open or logs.is_being_written(tx, log_id)
    return Log(entries=stretch.entries, more=stretch.more, next_cursor=str(stretch.stop) if goes_on else None)
