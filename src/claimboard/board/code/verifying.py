"""From the end of a turn to a verified change."""

import json
from itertools import chain
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, StringConstraints

from claimboard.board.basics import patches
from claimboard.board.basics.refusals import invalid
from claimboard.board.basics.shapes import Commit, Id, Input, Output, Write, storable
from claimboard.board.code import returns
from claimboard.board.core import changes, events, outbox, projects, tasks, works
from claimboard.board.core.check_kinds import VERDICTS
from claimboard.board.core.projects import HAS_A_RUNNER
from claimboard.board.core.works import Branch, Pushed
from claimboard.board.loop import routing
from claimboard.board.storage.tables.claims import Receipt, Run
from claimboard.board.storage.tables.code import Change, Diff, Project, Work
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

MOST_FILES = 1000
MOST_PATHS_ON_A_RECEIPT = 100
LONGEST_PATCH = 400_000
LONGEST_LOG = 10_000
LONGEST_RETRY_SECONDS = 60
NO_DIFFERENCE = "It does not differ from the base."
Result = Literal[
    "passed", "flaky", "failed", "base_fails", "skipped", "empty", "missing", "conflict", "private"
]
# What the receipt's check then says.
VERDICT_OF: dict[Result, tuple[str, str]] = {
    "passed": ("passed", "A runner ran it on this commit."),
    "flaky": ("passed", "It is flaky: it failed once, and passed on a second try."),
    "failed": ("failed", "A runner ran it on this commit."),
    "base_fails": ("unchecked", "It fails, but so does its base by itself. It must pass before it lands."),
    "skipped": ("unchecked", "claimboard.toml has no verify command."),
    "empty": ("unchecked", "There is nothing to verify."),
    "missing": ("failed", "The commit cannot be found. It must be pushed to the repository."),
    "conflict": ("failed", "The revert conflicts with the base."),
    "private": ("failed", "It holds a file that claimboard.toml keeps out of commits."),
}

Path = Annotated[str, StringConstraints(max_length=4096), BeforeValidator(storable)]
Log = Annotated[str, StringConstraints(max_length=LONGEST_LOG), BeforeValidator(storable)]
Patch = Annotated[str, StringConstraints(max_length=LONGEST_PATCH), BeforeValidator(storable)]


class ChangedFile(Input):
    path: Path
    old_path: Path | None = None
    status: Literal["added", "modified", "deleted", "renamed"]
    added: int = Field(0, ge=0)
    removed: int = Field(0, ge=0)
    binary: bool = False
    generated: bool = False
    omitted: bool = Field(False, description="It is too large for the patch")


class ReportVerification(Write):
    turn_id: Id
    result: Result
    log: Log = ""
    base: Commit | None = None
    head: Commit | None = None
    branch: Branch | None = None
    tip: Commit | None = None
    files: list[ChangedFile] = Field([], max_length=MOST_FILES)
    file_count: int = Field(0, ge=0, lt=2**31)
    patch: Patch = ""
    since_patch: Patch | None = None
    review_all: bool = True
    review_paths: list[Path] = Field([], max_length=21)
    holds: list[Id] = Field([], max_length=100, description="Tasks whose unlanded commits it contains")


class Span(Output):
    base: str
    head: str


class Verification(Output):
    key: str
    receipt_id: str
    commit: str
    branch: str
    reverts: bool = Field(description="The change is a new commit that reverts this one")
    seen: Span | None = Field(description="The change that a person last sent back or accepted")


def take_work(tx: Tx, work: Work, pushed: Pushed | None) -> None:
    """What a turn left is the commit of its receipt, if it has one."""
    change = _expected(tx, work)
    works.settle(tx, work, pushed)
    if change and pushed:
        tx.update(Change, change, state="unverified", waiting_at=tx.now, **vars(pushed))
        projects.tell(tx, change.project_id, "unverified")
    elif change:
        _judge(tx, change, "empty", "")


def give_up_work(tx: Tx, work: Work) -> None:
    if change := _expected(tx, work):
        give_up_change(tx, change.id)
    works.settle(tx, work, None)


def give_up_change(tx: Tx, change_id: str) -> None:
    change = tx.get(Change, change_id)
    _record(tx, change, "unchecked", "The runner was lost before it had saved the work.", "")
    returns.send_back(tx, change, "lost")


def _expected(tx: Tx, work: Work) -> Change | None:
    """A turn that was taken over may report after its successor has completed the run."""
    in_hand = works.in_hand(tx, tx.get(Run, work.run_id))
    if in_hand and in_hand.id != work.id:
        return None
    statement = "SELECT * FROM changes WHERE task_id = :task AND state = 'expected' AND run_id = :run"
    change: Change | None = tx.first(statement, task=work.task_id, run=work.run_id)
    return change


def next_change(tx: Tx, project: Project, task: Task | None = None) -> Change | None:
    change: Change | None = tx.first(
        f"""SELECT * FROM changes j WHERE project_id = :id AND state = 'unverified' AND NOT {HAS_A_RUNNER}
              AND {"task_id = :task" if task else "coalesce(retry_at, 0) <= :now"} ORDER BY waiting_at LIMIT 1""",
        id=project.id,
        task=task and task.id,
    )
    return change


def seconds_until_a_retry(tx: Tx, project: Project) -> float | None:
    statement = """SELECT min(retry_at) - :now FROM changes
                   WHERE project_id = :id AND state = 'unverified' AND retry_at > :now"""
    seconds: float | None = tx.value(statement, id=project.id)
    return seconds


def job(tx: Tx, change: Change) -> Verification:
    key = tasks.key(tx.get(Task, change.task_id))
    seen = tx.first(
        """SELECT base, head FROM changes WHERE task_id = :task AND id < :id AND base IS NOT NULL
             AND id > :landed AND reviewed
           ORDER BY id DESC LIMIT 1""",
        task=change.task_id,
        id=change.id,
        landed=landed.id if (landed := changes.last_landed(tx, change.task_id)) else "",
    )
    return Verification(
        key=key,
        receipt_id=change.receipt_id,
        commit=str(change.head),
        branch=change.branch or f"claimboard/{key}-{tx.get(Run, change.run_id).attempt}",
        reverts=change.reverts_id is not None,
        seen=seen and Span(**vars(seen)),
    )


def put_back(tx: Tx, change: Change, trouble: str | None) -> None:
    """No runner verified it. The others go first for a time that grows, in case the change itself is the cause."""
    if trouble is None:
        tx.update(Change, change, waiting_at=change.waiting_at if change.trouble else tx.now)
    else:
        since = change.waiting_at if change.trouble else tx.now
        pause = min(max(tx.now - since, 1), LONGEST_RETRY_SECONDS)
        tx.update(Change, change, trouble=trouble[-LONGEST_LOG:], waiting_at=since, retry_at=tx.now + pause)
    projects.tell(tx, change.project_id, "unverified")


def report(tx: Tx, change: Change, found: ReportVerification) -> None:
    project = tx.get(Project, change.project_id)
    if found.result not in ("missing", "conflict", "empty", "private"):
        _keep(tx, change, found)
        tx.update(Project, project, reviews_all=found.review_all)
    if found.result == "base_fails" and found.base == found.tip:
        projects.note_trouble(tx, project, "base_fails", found.log)
    _judge(tx, change, found.result, found.log)
    projects.tell(tx, project.id, "verified")


def _keep(tx: Tx, change: Change, found: ReportVerification) -> None:
    if not (found.base and found.head and found.branch):
        raise invalid("head", f"is needed, with base and branch, for the result {found.result}")
    if not (change.reverts_id or found.head.startswith(str(change.head))):
        raise invalid("head", "is not the commit that was to be verified")
    names = [{file.path, file.old_path or file.path} for file in found.files]
    tx.update(
        Change,
        change,
        base=found.base,
        head=found.head,
        branch=found.branch,
        file_count=max(found.file_count, len(found.files)),
        paths=json.dumps([file.path for file in found.files[:MOST_PATHS_ON_A_RECEIPT]]),
        test_files=sum(any(map(patches.is_test, both)) for both in names),
        edits_config=any(map(patches.is_config, chain(found.review_paths, *names))),
        why_review=_why_review(change, found),
    )
    files = json.dumps([file.model_dump(by_alias=True) for file in found.files])
    tx.insert(Diff, id=change.id, files=files, patch=found.patch, since_patch=found.since_patch)
    works.add(
        tx, change.project_id, change.task_id, change.run_id, Pushed(branch=found.branch, head=found.head)
    )


def _why_review(change: Change, found: ReportVerification) -> str:
    reasons = [f"It holds commits of {', '.join(found.holds)} that have not landed."] if found.holds else []
    if change.accepted_by is None:
        if found.review_paths:
            reasons.append(f"It changes {_some(found.review_paths)}, which a person reviews.")
        elif found.review_all:
            reasons.append(routing.ALL_ARE_REVIEWED)
    return " ".join(reasons)


def _some(paths: list[str]) -> str:
    return ", ".join(path[-200:] for path in paths[:3]) + (" and more" if len(paths) > 3 else "")


def _judge(tx: Tx, change: Change, result: Result, log: str) -> None:
    receipt = _record(tx, change, *VERDICT_OF[result], log, flaky=result == "flaky")
    events.log(tx, "change.verified", change.task_id, change.run_id, receipt_id=receipt.id, result=result)
    if result in ("failed", "conflict", "private"):
        returns.send_back(tx, change, "conflict" if result == "conflict" else "verify", log)
        return
    if result == "empty":
        # A turn starts on the work so far, but a commit that an agent merely names need not hold it.
        if change.accepted_by or change.branch or change.head is None:
            works.spend(tx, change.task_id)
        tx.update(Change, change, state="empty", head=None, branch=None, why_review=NO_DIFFERENCE)
    else:
        tx.update(Change, change, state="failed" if result == "missing" else "verified")
    routing.route_once_checked(tx, receipt)
    outbox.tell_claim(tx, change.run_id, "checks")


def note_pass_at_landing(tx: Tx, change: Change) -> None:
    """The receipt's check shows a second try, and no longer a base that failed."""
    verdicts = VERDICTS.validate_json(tx.get(Receipt, change.receipt_id).checks)
    verdict = next(verdict for verdict in verdicts if verdict.kind == "verify")
    if change.failed_alone:
        _record(tx, change, *VERDICT_OF["flaky"], verdict.log or "", flaky=True)
    elif verdict.seen == VERDICT_OF["base_fails"][1]:
        _record(tx, change, "passed", "It passed as it landed, once its base was mended.", "")


def _record(tx: Tx, change: Change, result: str, seen: str, log: str, *, flaky: bool = False) -> Receipt:
    receipt = tx.get(Receipt, change.receipt_id)
    found = {"result": result, "seen": seen, "log": log or None, "flaky": flaky}
    verdicts = [
        verdict.model_copy(update=found) if verdict.kind == "verify" else verdict
        for verdict in VERDICTS.validate_json(receipt.checks)
    ]
    tx.update(Receipt, receipt, checks=VERDICTS.dump_json(verdicts).decode())
    return receipt
