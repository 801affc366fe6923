"""Where a task goes once its run has left a receipt: to a person, to the landing queue, or to done."""

import json
from typing import Any

from claimboard.board.core import changes, checks, inbox, lifecycle, readiness, works
from claimboard.board.core.check_kinds import VERDICTS, Verdict
from claimboard.board.core.inbox_kinds import PROPOSAL, REVIEW
from claimboard.board.core.lifecycle import Cause
from claimboard.board.loop import questions
from claimboard.board.storage.tables.claims import Receipt, Run
from claimboard.board.storage.tables.code import Change, Project
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

UNCONFIRMED = "The model ended its turn without saying that the task is complete."
NOT_CHECKED_IN_TIME = "No worker carried out the checks in time."
ALL_ARE_REVIEWED = "A person reviews every change in this project."
WORK_IS_LEFT = "It has work that has not landed."
MOST_RUNS_THAT_LEAVE_SUBTASKS = 5  # Or a command that always adds one would run for ever.
FRESH: dict[str, Any] = {
    "failures": 0,
    "feedback_kind": None,
    "feedback_text": None,
}  # What a receipt resets.


def next_step(receipt: Receipt) -> str | None:
    step: str | None = json.loads(receipt.body).get("nextStep")
    return step


def judged(receipt: Receipt) -> list[Verdict]:
    """Its checks, with those decided that need only the receipt."""
    return checks.judge(VERDICTS.validate_json(receipt.checks), json.loads(receipt.body))


def foresee_review(tx: Tx, task: Task) -> None:
    """Notes, for the attention limit, whether a task in verifying will need a person however its checks end."""
    receipt = tx.get(Receipt, task.receipt_id)
    change = changes.of_receipt(tx, receipt.id)
    why = _why_review(tx, tx.get(Run, receipt.run_id), task, receipt, judged(receipt), change)
    tx.update(Task, task, review_foreseen_at=tx.now if why else None)


def _why_review(
    tx: Tx, run: Run, task: Task, receipt: Receipt, verdicts: list[Verdict], change: Change | None
) -> str:
    reasons = {"A check failed.": any(verdict.result == "failed" for verdict in verdicts)}
    if change:
        reasons[change.why_review] = bool(change.why_review) and not (
            change.state == "empty" and change.took_step
        )
    if change is None or change.state == "empty":
        reasons[WORK_IS_LEFT] = works.is_left(tx, task.id)
    if change is None or change.accepted_by is None:
        reasons |= _usual_reasons(tx, run, task, verdicts)
        if change and change.state in ("expected", "unverified"):
            reasons[ALL_ARE_REVIEWED] = tx.get(Project, change.project_id).reviews_all
        cannot_wait = (
            any(reasons.values()) or next_step(receipt) or run.attempt >= MOST_RUNS_THAT_LEAVE_SUBTASKS
        )
        reasons["It has open subtasks."] = bool(cannot_wait) and readiness.has_open_subtasks(tx, task)
    return " ".join(reason for reason, applies in reasons.items() if applies)


def _usual_reasons(tx: Tx, run: Run, task: Task, verdicts: list[Verdict]) -> dict[str, bool]:
    return {
        "A check needs a person.": any(v.result == "unchecked" and v.source == "task" for v in verdicts),
        NOT_CHECKED_IN_TIME: any(verdict.seen == NOT_CHECKED_IN_TIME for verdict in verdicts),
        "It was sent back for rework.": task.rework_note is not None,
        "Its question is still open.": run.holds > 0 and readiness.open_question_id(tx, task) is not None,
        "An answer was only relayed by the agent.": task.relayed,
        "It is marked for review.": task.needs_review,
        UNCONFIRMED: run.end_reason == UNCONFIRMED,
    }


def route_once_checked(tx: Tx, receipt: Receipt) -> None:
    """A worker and a runner decide its checks in either order, and a person may move the task meanwhile."""
    task, verdicts = tx.get(Task, receipt.task_id), VERDICTS.validate_json(receipt.checks)
    if task.status != "verifying" or task.receipt_id != receipt.id:
        return
    if any(verdict.result == "pending" for verdict in verdicts):
        foresee_review(tx, task)
    else:
        route(tx, tx.get(Run, receipt.run_id), task, receipt, verdicts)


def route(tx: Tx, run: Run, task: Task, receipt: Receipt, verdicts: list[Verdict]) -> None:
    change = changes.of_receipt(tx, receipt.id)
    if why := _why_review(tx, run, task, receipt, verdicts, change):
        lifecycle.move(tx, task, Cause.NEED_REVIEW, receipt_id=receipt.id, **FRESH)
        inbox.add(tx, REVIEW, why, task, run.id, receipt_id=receipt.id)
        if change:
            tx.update(Change, change, reviewed=True)
    elif change and change.state == "verified":
        lifecycle.move(tx, task, Cause.QUEUE)
        changes.queue(tx, change)
    else:
        cause = Cause.AWAIT_SUBTASKS if readiness.has_open_subtasks(tx, task) else Cause.FINISH
        lifecycle.move(tx, task, cause, receipt_id=receipt.id, **FRESH)
        finish_unreviewed(tx, run, task, receipt)


def finish_unreviewed(tx: Tx, run: Run, task: Task, receipt: Receipt) -> None:
    if next_step(receipt) and task.status == "done":
        inbox.add(tx, PROPOSAL, PROPOSAL.prompt, task, run.id, receipt_id=receipt.id)
    if run.holds:
        questions.collect(tx, task.id)
