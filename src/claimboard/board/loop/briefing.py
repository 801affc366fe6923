"""What start_task hands over: all that a newcomer to the task needs."""

import json

from claimboard.board.basics.shapes import Output, Time, excerpt
from claimboard.board.core import attachments, changes, comments, controls, ledger, notes, tasks, works
from claimboard.board.core.attachments import AttachmentView
from claimboard.board.core.comments import CommentView
from claimboard.board.core.notes import NoteView
from claimboard.board.core.tasks import TaskView
from claimboard.board.loop import approvals, questions, receipts
from claimboard.board.loop.approvals import ApprovalView
from claimboard.board.loop.questions import QuestionView
from claimboard.board.loop.receipts import ReceiptView
from claimboard.board.storage.tables.claims import Run
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

MOST_ATTACHMENTS = 10
MOST_RUNS = 5
MOST_RECEIPTS = 3
MOST_NOTES = 20
MOST_EVENTS_READ = 500
MOST_OUTCOMES = 20
LONGEST_EXCERPT = 1000
LAPSED = (
    "A person accepted the last receipt, so do only what is left. The approval of its nextStep has lapsed: "
    "do not take that step, but propose it again if it is still needed."
)


class RunView(Output):
    run_id: str
    state: str
    attempt: int
    agent: str
    agent_name: str | None
    started_at: Time
    last_heard_at: Time
    lease_expires_at: Time | None
    ended_at: Time | None
    last_note: str | None
    reason: str | None
    usage: ledger.Usage | None = None


def run_view(tx: Tx, run: Run) -> RunView:
    return RunView(
        run_id=run.id,
        state=run.state,
        attempt=run.attempt,
        agent=run.agent_id,
        agent_name=tx.name_of(run.agent_id),
        started_at=run.created_at,
        last_heard_at=run.last_heard_at,
        lease_expires_at=None if run.ended_at else run.lease_expires_at,
        ended_at=run.ended_at,
        last_note=run.last_note,
        reason=run.end_reason,
        usage=ledger.of(tx, "run", run.id),
    )


class Feedback(Output):
    kind: str
    text: str


class Outcome(Output):
    """What came of a dependency."""

    key: str
    title: str
    outcome: str | None
    landed_as: str | None


class EarlierNote(Output):
    attempt: int
    text: str
    at: Time


class Claim(Output):
    # The lease comes first, as some clients show only the start of a long answer.
    run_id: str
    lease_token: str
    lease_expires_at: Time
    renew_every_seconds: int | float
    hint: str
    task: TaskView
    attempt: int
    answers: list[QuestionView]
    approval: ApprovalView | None
    lapsed_step: str | None = None
    rework_note: str | None
    feedback: Feedback | None = None
    work: works.Pushed | None = None
    dependencies: list[Outcome] = []
    budget_usd: float | None = None
    last_note: str | None
    earlier_notes: list[EarlierNote] = []
    earlier_runs: list[RunView]
    earlier_receipts: list[ReceiptView]
    comments: list[CommentView]
    attachments: list[AttachmentView] = []
    decisions: list[NoteView]
    learnings: list[NoteView]


def of(tx: Tx, task: Task, run: Run, token: str) -> Claim:
    view = tasks.view(tx, task)
    dependency_ids = [dependency.id for dependency in view.depends_on]
    latest_comments = comments.latest(tx, task)
    if latest_comments:
        tx.update(Run, run, seen_comment_id=latest_comments[-1].id)
    approval, answers, earlier_runs, earlier_receipts = None, [], [], []
    if run.attempt > 1 or run.holds:  # Otherwise the task has no past to look up.
        standing = approvals.standing(tx, task)
        approval = approvals.view(tx, task, standing) if standing else None
        answers = questions.collect_all(tx, task)
        earlier_runs = tx.all(
            f"SELECT * FROM runs WHERE task_id = :id AND attempt < :attempt ORDER BY attempt DESC LIMIT {MOST_RUNS}",
            id=task.id,
            attempt=run.attempt,
        )
        earlier_receipts = tx.all(
            f"SELECT * FROM receipts WHERE task_id = :id ORDER BY id DESC LIMIT {MOST_RECEIPTS}", id=task.id
        )
    lapsed_step = None if approval else approvals.lapsed_step(tx, task)
    allowance = controls.allowance(tx, task, run.agent_id)
    renew_every = tx.settings.lease_seconds / 4
    return Claim(
        task=view,
        run_id=run.id,
        lease_token=token,
        lease_expires_at=run.lease_expires_at,
        renew_every_seconds=int(renew_every) if renew_every.is_integer() else renew_every,
        attempt=run.attempt,
        answers=answers,
        approval=approval,
        lapsed_step=lapsed_step,
        rework_note=task.rework_note,
        feedback=feedback_of(task),
        work=works.latest(tx, task.id),
        budget_usd=ledger.dollars(max(allowance[1], 0)) if allowance else None,
        dependencies=_outcomes(tx, dependency_ids),
        last_note=run.last_note,
        earlier_notes=_earlier_notes(tx, run) if earlier_runs else [],
        earlier_runs=[run_view(tx, earlier) for earlier in reversed(earlier_runs)],
        earlier_receipts=[
            _without_logs(receipts.view(tx, receipt)) for receipt in reversed(earlier_receipts)
        ],
        comments=[comments.view(tx, comment) for comment in latest_comments],
        attachments=attachments.latest(tx, task.id, MOST_ATTACHMENTS),
        decisions=notes.related(tx, task, dependency_ids, "decision"),
        learnings=notes.related(tx, task, dependency_ids, "learning"),
        hint=f"{_what_to_do(task, run, approval, lapsed_step)} Call report_progress at least every {renew_every:g} s, "
        "and end with complete_task or release_task.",
    )


def feedback_of(task: Task) -> Feedback | None:
    return Feedback(kind=task.feedback_kind, text=task.feedback_text or "") if task.feedback_kind else None


def _without_logs(receipt: ReceiptView) -> ReceiptView:
    """The feedback has the one that matters."""
    for verdict in receipt.checks:
        verdict.log = None
    return receipt


def _outcomes(tx: Tx, dependency_ids: list[str]) -> list[Outcome]:
    """Of the youngest dependencies, if there are many. get_task has the whole of each."""
    if not dependency_ids:
        return []
    rows = tx.all(
        """SELECT id, number, title, (SELECT body FROM receipts WHERE id = t.receipt_id) AS body
           FROM tasks t WHERE id IN :ids ORDER BY number""",
        ids=dependency_ids[-MOST_OUTCOMES:],
    )
    return [
        Outcome(
            key=tasks.key(row),
            title=row.title,
            outcome=row.body and excerpt(json.loads(row.body)["outcome"], LONGEST_EXCERPT),
            landed_as=landed.landed_as if (landed := changes.last_landed(tx, row.id)) else None,
        )
        for row in rows
    ]


def _earlier_notes(tx: Tx, run: Run) -> list[EarlierNote]:
    rows = tx.all(
        f"""SELECT data, created_at, (SELECT attempt FROM runs WHERE id = e.run_id) AS attempt
            FROM (SELECT * FROM events WHERE task_id = :task ORDER BY id DESC LIMIT {MOST_EVENTS_READ}) AS e
            WHERE type = 'run.progressed' AND run_id <> :run ORDER BY id DESC LIMIT {MOST_NOTES}""",
        task=run.task_id,
        run=run.id,
    )
    return [
        EarlierNote(
            attempt=row.attempt,
            text=excerpt(json.loads(row.data)["note"], LONGEST_EXCERPT),
            at=row.created_at,
        )
        for row in reversed(rows)
    ]


def _what_to_do(task: Task, run: Run, approval: ApprovalView | None, lapsed_step: str | None) -> str:
    if run.state == "held":
        return "Your question is still open: do only what does not depend on it."
    if task.feedback_kind:
        also = ", and reworkNote too" if task.rework_note else ""
        return f"The last change came back: go on from work, and address feedback{also}."
    if lapsed_step and not task.rework_note:
        return LAPSED
    if approval is None:
        return "A person sent this back: address reworkNote." if task.rework_note else "The task is yours."
    hint = "Do the approved step and nothing more."
    if task.rework_note:  # Granting an approval clears the note, so this one is the person's later word.
        hint = "A person sent this back after approving the step: where they differ, follow reworkNote."
    if approval.may_be_half_done:
        hint += " An earlier run began the step, so it may be half done: check before you act."
    return hint
