"""Sending a change back to agents, with no person involved until that keeps happening."""

from typing import Literal

from claimboard.board.core import events, inbox, lifecycle, outbox
from claimboard.board.core.inbox_kinds import STUCK
from claimboard.board.core.lifecycle import Cause
from claimboard.board.storage.tables.claims import Run
from claimboard.board.storage.tables.code import Change
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

RETURNS_UNTIL_STUCK = 5
Kind = Literal["verify", "conflict", "landing", "lost"]
HEADLINES: dict[Kind, str] = {
    "verify": "The change fails verify.",
    "conflict": "The change conflicts with the base.",
    "landing": "The change fails verify on the latest base, beside what has landed since.",
    "lost": "The runner was lost before it had saved the work. Whatever it saved later is on a branch of the task.",
}


def send_back(tx: Tx, change: Change, kind: Kind, details: str = "") -> None:
    task, headline = tx.get(Task, change.task_id), HEADLINES[kind]
    tx.update(Change, change, state="failed", pushing=False)
    events.log(tx, "change.returned", task.id, change.run_id, receipt_id=change.receipt_id, kind=kind)
    returns = task.returns + 1
    is_stuck = returns >= RETURNS_UNTIL_STUCK
    lifecycle.move(
        tx,
        task,
        Cause.KEEP_RETURNING if is_stuck else Cause.RETURN,
        returns=returns,
        feedback_kind=kind,
        feedback_text=f"{headline}\n\n{details}".strip(),
        assignee_id=None,
    )
    if is_stuck:
        inbox.add(
            tx, STUCK, f"Its change came back {returns} times. The last: {headline}", task, change.run_id
        )
        outbox.tell_claim(tx, change.run_id, "checks")
    elif change.accepted_by and change.accepted_by == tx.get(Run, change.run_id).agent_id:
        inbox.notice(
            tx,
            f"The commit that {tx.name_of(change.accepted_by)} sent did not land. {headline} Agents go on from it.",
            task,
        )
