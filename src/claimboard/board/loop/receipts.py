"""Receipts: how a run ends well. routing.py says where its task goes next."""

import json
import re
from typing import Annotated, Any

from pydantic import BeforeValidator, TypeAdapter, WithJsonSchema, model_validator

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import MAX_TEXT, MOST_FIELDS, HasWords, Output, Time
from claimboard.board.calls.operations import operation
from claimboard.board.core import changes, checks, events, lifecycle, notes, outbox, readiness
from claimboard.board.core.changes import ChangeView
from claimboard.board.core.check_kinds import KINDS, VERDICTS, Check, Verdict
from claimboard.board.core.lifecycle import Cause
from claimboard.board.loop import approvals, leases, routing
from claimboard.board.loop.leases import AsHolder
from claimboard.board.loop.routing import FRESH, NOT_CHECKED_IN_TIME, UNCONFIRMED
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
CHECKS_SECONDS = 300
CHECKS = TypeAdapter(list[Check])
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
    parts = [part for value in fields for part in _one_or_many(value)]
    others = [part for part in parts if not isinstance(part, str)]
    size = sum(len(part) or 1 for part in parts if isinstance(part, str))
    if others:  # Encoded together, which is far quicker. Each then brings two characters of the list's.
        size += len(_as_json(others)) - 2 * len(others)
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
    change: ChangeView | None = None


def view(tx: Tx, receipt: Receipt) -> ReceiptView:
    return ReceiptView(
        receipt_id=receipt.id,
        run_id=receipt.run_id,
        by=receipt.author_id,
        by_name=tx.name_of(receipt.author_id),
        at=receipt.created_at,
        late=receipt.late,
        checks=json.loads(receipt.checks),
        change=changes.view(changes.of_receipt(tx, receipt.id)),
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
    failed = [v.label for v in routing.judged(receipt) if v.result == "failed" and KINDS[v.kind].judge]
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
    if routing.next_step(receipt) and task.status in WHERE_THE_STEP_WENT:
        hints.append(f"{WHERE_THE_STEP_WENT[task.status]} It is not approved yet: do not take it.")
    return Completed(receipt_id=receipt.id, status=task.status, failed_checks=failed, hint=" ".join(hints))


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


def complete_for_a_person(tx: Tx, run: Run, task: Task, outcome: str, **change: Any) -> Receipt:
    """The person vouches for the commit, so it is verified, but has no other check."""
    body = _as_json({"outcome": outcome, "artifacts": [{"kind": "commit", "uri": change["head"]}]})
    receipt = _save(tx, run, body, [checks.VERIFY])
    leases.end(tx, run, "completed")
    changes.add(tx, receipt, state="unverified", accepted_by=tx.caller.id, **change)
    lifecycle.move(tx, task, Cause.START_CHECKS, receipt_id=receipt.id, **FRESH)
    routing.foresee_review(tx, task)
    return receipt


def _complete(
    tx: Tx, run: Run, task: Task, args: CompleteTask, body: str, reason: str | None = None
) -> Receipt:
    verdicts = checks.plan(CHECKS.validate_json(task.checks), args.artifacts)
    has_checks = any(verdict.result == "pending" for verdict in verdicts)
    change = changes.plan(tx, run, task, checks.last_commit(args.artifacts))
    if change and change["state"] != "empty":
        verdicts.insert(0, checks.VERIFY)
    receipt = _save(tx, run, body, verdicts)
    leases.end(tx, run, "completed", reason)
    took_step = run.attempt > 1 and approvals.close(tx, task, "used", run.id)
    if change:
        changes.add(tx, receipt, took_step=took_step, **change)
    # No run is shown more than these. The receipt has them all.
    for learning in [*filter(str.strip, args.learnings)][-notes.MOST_SHOWN :]:
        notes.add(tx, "learning", learning, task, task.project)
    if has_checks:
        tx.update(Run, run, verifying=True, lease_expires_at=tx.now + CHECKS_SECONDS)
    if has_checks or checks.VERIFY in verdicts:
        lifecycle.move(tx, task, Cause.START_CHECKS, receipt_id=receipt.id, **FRESH)
        routing.foresee_review(tx, task)
    else:
        routing.route(tx, run, task, receipt, verdicts)
    return receipt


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
        for at, verdict in enumerate(routing.judged(receipt))
    ]
    tx.update(Receipt, receipt, checks=VERDICTS.dump_json(verdicts).decode())
    tx.update(Run, run, verifying=False)
    results = [verdict.result for verdict in verdicts]
    events.log(tx, "receipt.checked", run.task_id, run.id, receipt_id=receipt.id, results=results)
    outbox.tell_claim(tx, run.id, "checks")
    routing.route_once_checked(tx, receipt)
