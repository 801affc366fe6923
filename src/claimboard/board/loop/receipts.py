"""Receipts: how a run ends well, and where its task goes next."""

import json
import re
from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter, WithJsonSchema, model_validator

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import MAX_TEXT, MOST_FIELDS, HasWords, Output, Time
from claimboard.board.calls.operations import operation
from claimboard.board.core import checks, events, inbox, lifecycle, notes, outbox, readiness
from claimboard.board.core.check_kinds import KINDS, Check, Verdict
from claimboard.board.core.inbox_kinds import PROPOSAL, REVIEW
from claimboard.board.core.lifecycle import Cause
from claimboard.board.loop import approvals, leases, questions
from claimboard.board.loop.leases import AsHolder
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import digest, new_id
from claimboard.board.storage.tables.claims import Receipt, Run
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

# Control characters, and those that reorder or hide text: a person must approve what they can see.
STRAY = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\U000e0000-\U000e007f]"
)
MAX_NESTING = 10
_as_json = json.JSONEncoder(ensure_ascii=False).encode
UNCONFIRMED = "The model ended its turn without saying that the task is complete."
MOST_RUNS_THAT_LEAVE_SUBTASKS = 5  # Or a command that always adds one would run for ever.
CHECKS_SECONDS = 300
NOT_CHECKED_IN_TIME = "No worker carried out the checks in time."
CHECKS = TypeAdapter(list[Check])
VERDICTS = TypeAdapter(list[Verdict])
# By the status in which a receipt leaves its task.
WHERE_THE_STEP_WENT = {
    "done": "People have your nextStep as a proposal.",
    "review": "People have your nextStep with the review.",
    "verifying": "People get your nextStep once the checks have run: with a review if one is needed, "
    "or else as a proposal.",
}


def _one_or_many(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


def _as_text(part: Any) -> str:
    return part if isinstance(part, str) else _as_json(part)


# An entry that is not text is kept as its JSON, since a receipt is not refused for its form.
Lines = Annotated[list[str], BeforeValidator(lambda given: [*map(_as_text, _one_or_many(given))])]
# Any value is kept; this is only what a well-formed artifact looks like.
Artifact = Annotated[
    Any,
    WithJsonSchema(
        {
            "type": "object",
            "properties": {
                "kind": {"type": "string", "description": "url, commit, file or other"},
                "uri": {"type": "string"},
                "httpStatus": {"type": "integer", "description": "The server fetches the url to check this"},
                "sha256": {"type": "string"},
            },
        }
    ),
]


def _scrub(value: Any, depth: int = 0) -> Any:
    if isinstance(value, str):
        return STRAY.sub("\N{REPLACEMENT CHARACTER}", value)
    if depth > MAX_NESTING:
        return json.dumps(value)
    if isinstance(value, list):
        return [_scrub(item, depth + 1) for item in value]
    if isinstance(value, dict):
        return {_scrub(name): _scrub(item, depth + 1) for name, item in value.items()}
    return value


def _refuse_too_much(receipt: dict[str, Any]) -> None:
    proof = {field.alias for field in AsHolder.model_fields.values()}
    fields = [value for name, value in receipt.items() if value and name not in proof]
    size = sum(len(_as_text(part)) or 1 for value in fields for part in _one_or_many(value))
    if size > MAX_TEXT:
        raise Refusal(
            "too_large",
            f"The receipt has {size:,} characters; the limit is {MAX_TEXT:,}.",
            "Shorten outcome, and point to long output with an artifact. Your lease still stands.",
        )


class CompleteTask(AsHolder):
    outcome: Annotated[str, HasWords]
    artifacts: Annotated[list[Artifact], BeforeValidator(_one_or_many)] = []
    claims: Lines = []
    not_done: Lines = []
    unknowns: Lines = []
    next_step: str | None = None
    learnings: Lines = []

    @model_validator(mode="before")
    @classmethod
    def _measure_and_scrub(cls, given: Any) -> Any:
        if not isinstance(given, dict) or len(given) > MOST_FIELDS:
            return given  # Input refuses it.
        _refuse_too_much(given)
        return _scrub(given)


class Completed(Output):
    receipt_id: str
    status: str
    failed_checks: list[str] = []
    hint: str = ""


class ReceiptView(Output):
    receipt_id: str
    run_id: str
    by: str
    by_name: str | None
    at: Time
    late: bool
    outcome: str
    artifacts: list[Any] = []
    claims: list[str] = []
    not_done: list[str] = []
    unknowns: list[str] = []
    next_step: str | None = None
    learnings: list[str] = []
    checks: list[Verdict]


def view(tx: Tx, receipt: Receipt) -> ReceiptView:
    return ReceiptView(
        receipt_id=receipt.id,
        run_id=receipt.run_id,
        by=receipt.author_id,
        by_name=tx.name_of(receipt.author_id),
        at=receipt.created_at,
        late=receipt.late,
        checks=json.loads(receipt.checks),
        **json.loads(receipt.body),
    )


@operation(Who.ANYONE, tool=True, reaches_outside=True)
def complete_task(tx: Tx, args: CompleteTask) -> Completed:
    """Finish with a receipt. Only outcome is required; add evidence as artifacts, and be frank in notDone and
    unknowns. nextStep proposes one exact action for a person to approve: do not take it until an approval
    arrives. learnings reach later runs."""
    body = _body(args)
    run = leases.named_run(tx, args)
    has_token = leases.has_token(run, args.lease_token)
    task = tx.get(Task, run.task_id)
    if has_token and leases.is_live(run):
        return _answer(tx, task, _complete(tx, run, task, args, body))

    if not has_token and run.agent_id != tx.caller.id:
        raise leases.lost(run)
    first: Receipt | None = tx.first(
        "SELECT * FROM receipts WHERE run_id = :id AND digest = :digest ORDER BY late",
        id=run.id,
        digest=digest(body),
    )
    if first and has_token and not first.late:
        return _answer(tx, task, first)
    late = first or _save(tx, run, body, [], late=True)
    tx.keep_work_so_far()
    raise leases.lost(run, receipt_saved=True, receipt_id=late.id)


def _answer(tx: Tx, task: Task, receipt: Receipt) -> Completed:
    failed = [v.label for v in _judged(receipt) if v.result == "failed" and KINDS[v.kind].judge]
    hints = [f"The task is now {task.status}."]
    if task.status == "todo" and readiness.has_open_subtasks(
        tx, task
    ):  # A repeat may follow a person's move.
        hints.append("It is offered again, to be finished, once its subtasks are closed.")
    if failed:
        hints.append(
            f"The receipt lacks what the task's checks ask for, so it goes to a person. Not met: {'; '.join(failed)}. "
            "If you have what is missing, add it as a comment with update_task."
        )
    if _proposes_a_step(receipt) and task.status in WHERE_THE_STEP_WENT:
        hints.append(f"{WHERE_THE_STEP_WENT[task.status]} It is not approved yet: do not take it.")
    return Completed(receipt_id=receipt.id, status=task.status, failed_checks=failed, hint=" ".join(hints))


def _proposes_a_step(receipt: Receipt) -> bool:
    return bool(json.loads(receipt.body).get("nextStep"))


def _judged(receipt: Receipt) -> list[Verdict]:
    """Its checks, with those decided that need only the receipt."""
    return checks.judge(VERDICTS.validate_json(receipt.checks), json.loads(receipt.body))


def _body(args: CompleteTask) -> str:
    if args.next_step is not None and not args.next_step.strip():
        args.next_step = None
    return args.model_dump_json(by_alias=True, exclude=set(AsHolder.model_fields), exclude_defaults=True)


def _save(tx: Tx, run: Run, body: str, verdicts: list[Verdict], *, late: bool = False) -> Receipt:
    receipt: Receipt = tx.insert(
        Receipt,
        id=new_id("rcp"),
        task_id=run.task_id,
        run_id=run.id,
        author_id=run.agent_id,
        digest=digest(body),
        body=body,
        checks=VERDICTS.dump_json(verdicts).decode(),
        late=late,
    )
    if late:
        events.log(tx, "receipt.late", run.task_id, run.id, receipt_id=receipt.id)
    return receipt


def complete_turn(tx: Tx, run: Run, task: Task, args: CompleteTask, *, unconfirmed: bool) -> None:
    """Completes a live run with what its command printed."""
    _complete(tx, run, task, args, _body(args), UNCONFIRMED if unconfirmed else None)


def _complete(
    tx: Tx, run: Run, task: Task, args: CompleteTask, body: str, reason: str | None = None
) -> Receipt:
    verdicts = checks.plan(CHECKS.validate_json(task.checks), args.artifacts)
    verifying = any(verdict.result == "pending" for verdict in verdicts)
    receipt = _save(tx, run, body, verdicts)
    leases.end(tx, run, "completed", reason)
    if run.attempt > 1:
        approvals.close(tx, task, "used", run.id)
    # No run is shown more than these. The receipt has them all.
    for learning in [*filter(str.strip, args.learnings)][-notes.MOST_SHOWN :]:
        notes.add(tx, "learning", learning, task, task.project)
    if verifying:
        tx.update(Run, run, verifying=True, lease_expires_at=tx.now + CHECKS_SECONDS)
        lifecycle.move(tx, task, Cause.START_CHECKS, receipt_id=receipt.id, failures=0)
        foresee_review(tx, task)
    else:
        _route(tx, run, task, receipt, verdicts)
    return receipt


def foresee_review(tx: Tx, task: Task) -> None:
    """Notes, for the attention limit, whether a task in verifying will need a person however its checks end."""
    receipt = tx.get(Receipt, task.receipt_id)
    why = _why_review(tx, tx.get(Run, receipt.run_id), task, receipt, _judged(receipt))
    tx.update(Task, task, review_foreseen_at=tx.now if why else None)


def _why_review(tx: Tx, run: Run, task: Task, receipt: Receipt, verdicts: list[Verdict]) -> str:
    reasons = {
        "A check failed.": any(verdict.result == "failed" for verdict in verdicts),
        "A check needs a person.": any(v.result == "unchecked" and v.source == "task" for v in verdicts),
        NOT_CHECKED_IN_TIME: any(verdict.seen == NOT_CHECKED_IN_TIME for verdict in verdicts),
        "It was sent back for rework.": task.rework_note is not None,
        "Its question is still open.": run.holds > 0 and readiness.open_question_id(tx, task) is not None,
        "An answer was only relayed by the agent.": task.relayed,
        "It is marked for review.": task.needs_review,
        UNCONFIRMED: run.end_reason == UNCONFIRMED,
    }
    cannot_wait = (
        any(reasons.values()) or _proposes_a_step(receipt) or run.attempt >= MOST_RUNS_THAT_LEAVE_SUBTASKS
    )
    reasons["It has open subtasks."] = cannot_wait and readiness.has_open_subtasks(tx, task)
    return " ".join(reason for reason, applies in reasons.items() if applies)


def _route(tx: Tx, run: Run, task: Task, receipt: Receipt, verdicts: list[Verdict]) -> None:
    """Sends the task to done, unless there is a reason for a person to look, or a subtask to wait for."""
    why = _why_review(tx, run, task, receipt, verdicts)
    cause = Cause.AWAIT_SUBTASKS if readiness.has_open_subtasks(tx, task) else Cause.FINISH
    lifecycle.move(tx, task, Cause.NEED_REVIEW if why else cause, receipt_id=receipt.id, failures=0)
    if why:
        inbox.add(tx, REVIEW, why, task, run.id, receipt_id=receipt.id)
        return
    if _proposes_a_step(receipt):
        inbox.add(tx, PROPOSAL, PROPOSAL.prompt, task, run.id, receipt_id=receipt.id)
    if run.holds:
        questions.collect(tx, task.id)


def _receipt_being_verified(tx: Tx, run: Run) -> Receipt | None:
    statement = "SELECT * FROM receipts WHERE run_id = :id AND NOT late"
    return tx.first(statement, id=run.id) if run.verifying else None


def addresses_to_check(tx: Tx, run_id: str) -> dict[int, Verdict]:
    """The checks that this run's receipt waits for an activity to decide, by their place in its list."""
    receipt = _receipt_being_verified(tx, tx.get(Run, run_id))
    verdicts = VERDICTS.validate_json(receipt.checks) if receipt else []
    return {at: verdict for at, verdict in enumerate(verdicts) if checks.is_decided_outside(verdict)}


def give_up_checks(tx: Tx, run_id: str) -> None:
    """Decides what the receipt alone can, and leaves its addresses to a person."""
    waiting = addresses_to_check(tx, run_id)
    finish_checks(tx, run_id, {at: verdict.unchecked(NOT_CHECKED_IN_TIME) for at, verdict in waiting.items()})


def finish_checks(tx: Tx, run_id: str, fetched: dict[int, Verdict]) -> None:
    """Takes the results for `addresses_to_check`, decides the other checks, and routes the task. Idempotent."""
    run = tx.get(Run, run_id)
    receipt = _receipt_being_verified(tx, run)
    if receipt is None:
        return
    verdicts = [
        fetched[at] if checks.is_decided_outside(verdict) else verdict
        for at, verdict in enumerate(_judged(receipt))
    ]
    tx.update(Receipt, receipt, checks=VERDICTS.dump_json(verdicts).decode())
    tx.update(Run, run, verifying=False)
    results = [verdict.result for verdict in verdicts]
    events.log(tx, "receipt.checked", run.task_id, run.id, receipt_id=receipt.id, results=results)
    outbox.tell_claim(tx, run.id, "checks")
    task = tx.get(Task, run.task_id)
    if task.status == "verifying" and task.receipt_id == receipt.id:  # A person may have moved it meanwhile.
        _route(tx, run, task, receipt, verdicts)
