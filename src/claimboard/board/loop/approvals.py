"""Approvals: a person's leave to take one exact step, once, within 72 hours."""

from typing import Literal

from claimboard.board.basics.shapes import Output, Time, as_time
from claimboard.board.core import events, inbox, lifecycle, outbox, readiness, tasks, works
from claimboard.board.core.inbox_kinds import REVIEW
from claimboard.board.core.lifecycle import Cause
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.claims import IS_LIVE, Approval, Receipt
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx


class ApprovalView(Output):
    approval_id: str
    task_id: str
    key: str
    step: str
    approved_by: str
    approved_by_name: str | None
    expires_at: Time
    state: str
    may_be_half_done: bool


def view(tx: Tx, task: Task, approval: Approval) -> ApprovalView:
    return ApprovalView(
        approval_id=approval.id,
        task_id=task.id,
        key=tasks.key(task),
        step=approval.step,
        approved_by=approval.approved_by,
        approved_by_name=tx.name_of(approval.approved_by),
        expires_at=approval.expires_at,
        state=approval.state,
        may_be_half_done=_may_be_half_done(tx, approval),
    )


def _may_be_half_done(tx: Tx, approval: Approval) -> bool:
    """Approving a step again does not undo what was done of it under an earlier approval."""
    earlier = """SELECT 1 FROM approvals
                 WHERE task_id = :task AND id <= :id AND begun AND state <> 'used' AND step = :step LIMIT 1"""
    return approval.state != "used" and bool(
        tx.value(earlier, task=approval.task_id, id=approval.id, step=approval.step)
    )


def standing(tx: Tx, task: Task) -> Approval | None:
    approval: Approval | None = tx.first(
        "SELECT * FROM approvals WHERE task_id = :id AND state = 'open'", id=task.id
    )
    return approval


def lapsed_step(tx: Tx, task: Task) -> str | None:
    """The step of the task's last receipt, if its approval ran out."""
    statement = "SELECT step FROM approvals WHERE task_id = :id AND receipt_id = :receipt AND state = 'lapsed' LIMIT 1"
    step: str | None = task.receipt_id and tx.value(statement, id=task.id, receipt=task.receipt_id)
    return step


def grant(tx: Tx, task: Task, receipt: Receipt, step: str, by: str) -> Approval:
    approval: Approval = tx.insert(
        Approval,
        id=new_id("apr"),
        task_id=task.id,
        run_id=receipt.run_id,
        receipt_id=receipt.id,
        proposed_by=receipt.author_id,
        approved_by=by,
        step=step,
        expires_at=tx.now + tx.settings.approval_seconds,
    )
    expires_at = as_time(approval.expires_at)
    events.log(
        tx,
        "approval.granted",
        task.id,
        receipt.run_id,
        approval_id=approval.id,
        step=step,
        expires_at=expires_at,
    )
    outbox.tell_claim(tx, receipt.run_id, "approval")
    return approval


def mark_begun(tx: Tx, task_id: str) -> None:
    tx.run("UPDATE approvals SET begun = TRUE WHERE task_id = :id AND state = 'open'", id=task_id)


def mark_all_begun(tx: Tx) -> None:
    """In a backup, any step may have been taken since."""
    tx.run("UPDATE approvals SET begun = TRUE WHERE state = 'open'")


def close(
    tx: Tx, task: Task, state: Literal["used", "lapsed", "withdrawn"], run_id: str | None = None
) -> bool:
    """False if there is none."""
    if approval := standing(tx, task):
        tx.update(Approval, approval, state=state)
        events.log(
            tx,
            f"approval.{state}",
            task.id,
            run_id,
            timed=state == "lapsed",
            approval_id=approval.id,
            step=approval.step,
        )
        outbox.tell_claim(tx, approval.run_id, f"approval {state}")
    return approval is not None


def lapse_if_due(tx: Tx, task: Task) -> bool:
    """Ends an approval whose time is up. It waits for a live run, whose end calls this again."""
    approval = standing(tx, task)
    if approval is None or approval.expires_at > tx.now:
        return False
    if tx.value(f"SELECT 1 FROM runs WHERE task_id = :id AND {IS_LIVE}", id=task.id):
        return False
    close(tx, task, "lapsed")
    if task.status not in ("backlog", "todo"):
        return True  # A person has the task, is about to decide on it, or has sent a commit for it.
    if _may_be_half_done(tx, approval):
        lifecycle.move(tx, task, Cause.LAPSE_MIDWAY, timed=True, assignee_id=approval.proposed_by)
        why = "The approval lapsed after a run began the step, which may be half done."
        inbox.add(tx, REVIEW, why, task, approval.run_id, receipt_id=approval.receipt_id)
        return True
    lapsed = f"The approval on {tasks.key(task)} lapsed"
    # Only the step was left of a ready task. One that is put off, waits, or has work to land is not finished.
    if readiness.is_ready(tx, task) and not works.is_left(tx, task.id):
        lifecycle.move(tx, task, Cause.LAPSE, timed=True, assignee_id=approval.proposed_by)
    else:
        lapsed += f", and the task stays in {task.status}"
    inbox.notice(tx, f"{lapsed}. The step was not taken: {approval.step}", task)
    return True


def halt(tx: Tx, task: Task, *, timed: bool = False) -> None:
    """Takes back the approval of a step that a runner would otherwise repeat, so that a person decides."""
    if task.status == "todo" and (approval := standing(tx, task)):
        close(tx, task, "withdrawn")
        lifecycle.move(tx, task, Cause.HALT_MIDWAY, timed=timed, assignee_id=approval.proposed_by)
        why = "A run began the approved step, which may be half done. Check before you approve it again."
        inbox.add(tx, REVIEW, why, task, approval.run_id, receipt_id=approval.receipt_id)


def unexpired(tx: Tx, limit: int, proposed_by: str | None = None) -> list[tuple[Task, Approval]]:
    """Approved steps that wait for a run, those that lapse soonest first."""
    whose = "AND a.proposed_by = :agent" if proposed_by else ""
    found: list[Approval] = tx.all(
        f"""SELECT a.* FROM approvals a CROSS JOIN tasks t
            WHERE a.workspace_id = :workspace AND a.state = 'open' AND a.expires_at > :now {whose}
              AND t.id = a.task_id AND t.status = 'todo'
            ORDER BY a.expires_at LIMIT :limit""",
        agent=proposed_by,
        limit=limit,
    )
    return [(tx.get(Task, approval.task_id), approval) for approval in found]
