"""What follows once a change is on its base."""

from claimboard.board.code import verifying
from claimboard.board.core import events, inbox, lifecycle, outbox, readiness, tasks, works
from claimboard.board.core.lifecycle import Cause
from claimboard.board.loop import approvals, questions, routing
from claimboard.board.storage.tables.claims import Receipt, Run
from claimboard.board.storage.tables.code import Change
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx


def finish(tx: Tx, change: Change, commit: str) -> None:
    task, receipt = tx.get(Task, change.task_id), tx.get(Receipt, change.receipt_id)
    was_queued = change.state == "queued"
    tx.update(Change, change, state="landed", landed_as=commit, pushing=False)
    events.log(tx, "change.landed", task.id, change.run_id, receipt_id=receipt.id, commit=commit)
    if not was_queued:  # Its runner was lost in mid-push, for so long that a person could move the task.
        inbox.notice(
            tx,
            f"{tasks.key(task)} had landed as {commit[:12]} before it was moved. Mark it as done, or revert it.",
            task,
        )
        return
    verifying.note_pass_at_landing(tx, change)
    works.spend(tx, task.id)
    step = routing.next_step(receipt) if change.step_approved else None
    is_unfinished = bool(step) or (not change.accepted_by and readiness.has_open_subtasks(tx, task))
    cause = Cause.LAND_AND_GO_ON if is_unfinished else Cause.LAND
    lifecycle.move(tx, task, cause, returns=0, rework_note=None, relayed=False)
    if step and change.accepted_by:
        approvals.grant(tx, task, receipt, step, change.accepted_by)
    elif change.accepted_by:
        questions.withdraw(tx, task)
        approvals.close(tx, task, "withdrawn")
    else:
        routing.finish_unreviewed(tx, tx.get(Run, change.run_id), task, receipt)
        if routing.next_step(receipt):
            outbox.tell_claim(tx, change.run_id, "checks")
