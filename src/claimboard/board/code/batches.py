"""The landing queue. Its workflow says how many changes to try; these rules say which, and what each result means."""

import json
import re
import textwrap
from typing import Literal

from pydantic import Field

from claimboard.board.basics.shapes import Commit, Id, Input, Output, Write, excerpt, one_line
from claimboard.board.code import landed, returns
from claimboard.board.code.verifying import Log, Path
from claimboard.board.core import changes, projects, tasks, turns, works
from claimboard.board.core.projects import TROUBLES
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.claims import Receipt
from claimboard.board.storage.tables.code import Batch, Change, Project
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

MOST_REPORTED = 1000
LONGEST_RETRY_SECONDS = 30
LONGEST_OUTCOME = 2000
IS_QUEUED = "project_id = :id AND state = 'queued'"
# With a push in doubt, a runner must look at the base even if nothing is queued.
WITH_WORK = """SELECT project_id AS id, workspace_id FROM changes WHERE state = 'queued'
    UNION SELECT project_id, workspace_id FROM changes WHERE pushing"""


class Entry(Output):
    receipt_id: str
    key: str
    message: str
    author_name: str | None
    base: str
    head: str
    branch: str
    branches: list[works.Pushed] = Field(description="All that the task's runs have left")


class Landing(Output):
    known_tip: str | None
    changes: list[Entry]


class OnBase(Input):
    receipt_id: Id
    commit: Commit


class Conflict(Input):
    receipt_id: Id
    paths: list[Path] = Field([], max_length=MOST_REPORTED)


class ReportLanding(Write):
    turn_id: Id
    outcome: Literal["landed", "failed", "base_fails", "again", "refused", "checkout", "rewritten"]
    tip: Commit
    landed: list[OnBase] = Field([], max_length=MOST_REPORTED)
    conflicts: list[Conflict] = Field([], max_length=MOST_REPORTED)
    tried: list[Id] = Field([], max_length=MOST_REPORTED)
    log: Log = ""


def has_work(tx: Tx, project_id: str) -> bool:
    statement = f"""SELECT (SELECT 1 FROM changes WHERE {IS_QUEUED} LIMIT 1) IS NOT NULL
                        OR (SELECT 1 FROM changes WHERE project_id = :id AND pushing LIMIT 1) IS NOT NULL"""
    return bool(tx.value(statement, id=project_id))


def is_ready(tx: Tx, project: Project) -> bool:
    return project.retry_at is None and not changes.open_batch(tx, project.id) and has_work(tx, project.id)


def offer(tx: Tx, project_id: str, most: int) -> None:
    """Opens a batch for runners to take. It does nothing while one is open, so it can be repeated."""
    if is_ready(tx, tx.get(Project, project_id)):
        tx.insert(Batch, id=new_id("bat"), project_id=project_id, most=most)
        projects.tell(tx, project_id, "offered")


def waiting(tx: Tx, project: Project) -> Batch | None:
    batch = changes.open_batch(tx, project.id)
    return None if batch is None or turns.on_job(tx, batch.id) else batch


def fill(tx: Tx, project: Project, batch: Batch) -> Landing:
    """With the first changes of the queue, as it is when a runner comes."""
    chosen: list[Change] = tx.all(
        f"SELECT * FROM changes WHERE {IS_QUEUED} ORDER BY passed_over, waiting_at, id LIMIT :most",
        id=project.id,
        most=1 if project.trouble and TROUBLES[project.trouble].spares_some else batch.most,
    )
    entries = [_entry(tx, change) for change in chosen]
    tx.update(
        Batch,
        batch,
        change_ids=json.dumps([change.id for change in chosen]),
        task_keys=json.dumps([entry.key for entry in entries]),
    )
    return Landing(known_tip=project.base_tip, changes=entries)


def _entry(tx: Tx, change: Change) -> Entry:
    task, receipt = tx.get(Task, change.task_id), tx.get(Receipt, change.receipt_id)
    return Entry(
        receipt_id=receipt.id,
        key=tasks.key(task),
        message=commit_message(task, receipt),
        author_name=tx.name_of(receipt.author_id),
        base=str(change.base),
        head=str(change.head),
        branch=str(change.branch),
        branches=works.unlanded(tx, task.id),
    )


def commit_message(task: Task, receipt: Receipt) -> str:
    """No line begins with an agent's text, so none of it is a trailer. Nor does a search for ours find it."""
    key = tasks.key(task)
    outcome = excerpt(json.loads(receipt.body)["outcome"].strip(), LONGEST_OUTCOME)
    words = f"{key} {one_line(task.title)}\n\n{textwrap.indent(outcome, '> ', lambda _: True)}"
    harmless = re.sub(r"(?i)(claimboard-\w+)\s*:", r"\1", words)
    return f"{harmless}\n\nClaimboard-Task: {key}\nClaimboard-Receipt: {receipt.id}\n"


def _members(tx: Tx, batch: Batch) -> list[Change]:
    found = (tx.get(Change, id) for id in json.loads(batch.change_ids))
    return [change for change in found if change.state == "queued"]


def clear(tx: Tx, batch: Batch, tip: str) -> None:
    """From now until a runner has looked at the base, its changes may be there."""
    project = tx.get(Project, batch.project_id)
    tx.update(Project, project, base_tip=project.base_tip or tip)
    for change in _members(tx, batch):
        tx.update(Change, change, cleared_at=tx.now, pushing=True)
    projects.tell(tx, project.id, "pushing")


def record_landed(tx: Tx, project_id: str, found: list[OnBase]) -> None:
    """Anybody can write a trailer, so it counts only for a change that was on its way."""
    for each in found:
        change = changes.of_receipt(tx, each.receipt_id)
        is_ours = change and change.project_id == project_id and change.state != "landed"
        if change and is_ours and (change.state == "queued" or change.cleared_at):
            landed.finish(tx, change, each.commit)


def report(tx: Tx, batch: Batch, found: ReportLanding) -> None:
    """After `record_landed`."""
    project, outcome = tx.get(Project, batch.project_id), str(found.outcome)
    members = {change.receipt_id: change for change in _members(tx, batch)}
    if outcome != "rewritten":
        tx.update(Project, project, base_tip=found.tip)
    # A failure leaves the base where it was, so a lost runner's slow push can still arrive while the batch is halved.
    if outcome not in ("rewritten", "failed"):
        tx.run("UPDATE changes SET pushing = FALSE WHERE project_id = :id AND pushing", id=project.id)
    for conflict in found.conflicts:
        if change := members.pop(conflict.receipt_id, None):
            returns.send_back(tx, change, "conflict", _listed(conflict.paths))
    tried = [members[id] for id in found.tried if id in members]
    if outcome == "base_fails":  # What failed on it says nothing about any change.
        _clear_suspects(tx, project)
    # A runner looks for the cause only of a single change's failure, so that of several does not clear the base.
    base_passes = bool(found.tried) and (outcome != "failed" or len(found.tried) == 1)
    if outcome in TROUBLES:
        _hold_up(tx, project, batch, outcome, found.log)
    elif outcome == "again":
        note_setback(tx, project, "moving")
    elif base_passes or project.trouble != "base_fails":
        projects.end_trouble(tx, project)
    if outcome == "failed":
        outcome = _suspect(tx, project, tried, found.log)
    _end(tx, batch, outcome)


def _listed(paths: list[str]) -> str:
    return excerpt("\n".join(["These files conflict:", *paths]), LONGEST_OUTCOME) if paths else ""


def _suspect(tx: Tx, project: Project, tried: list[Change], log: str) -> str:
    """A change is blamed when it fails alone, and has failed once before, alone or with others."""
    if len(tried) == 1 and tried[0].suspected:
        returns.send_back(tx, tried[0], "landing", log)
        _clear_suspects(tx, project)
        return "blamed"
    for change in tried:
        tx.update(Change, change, suspected=True, failed_alone=len(tried) == 1)
    return "failed"


def _clear_suspects(tx: Tx, project: Project) -> None:
    tx.run(f"UPDATE changes SET suspected = FALSE WHERE {IS_QUEUED} AND suspected", id=project.id)


def give_up(tx: Tx, batch: Batch, trouble: str | None) -> None:
    """A runner could not finish its try. With no trouble to tell of, the batch just waits for another."""
    if trouble is None:
        tx.update(Batch, batch, created_at=tx.now, change_ids="[]", task_keys="[]")
        projects.tell(tx, batch.project_id, "offered")
    else:
        _hold_up(tx, tx.get(Project, batch.project_id), batch, "crashed", trouble)
        _end(tx, batch, "crashed")


def note_setback(tx: Tx, project: Project, kind: str) -> None:
    """The next try follows at once, but people are told if no try comes to a result."""
    if project.trouble in (None, "moving", "lost"):
        projects.note_trouble(tx, project, kind, "")


def _hold_up(tx: Tx, project: Project, batch: Batch, kind: str, log: str) -> None:
    """Each change gets a try by itself, where that may help. Then the tries grow rarer."""
    projects.note_trouble(tx, project, kind, log)
    if TROUBLES[kind].spares_some:
        if len(members := _members(tx, batch)) == 1:
            tx.update(Change, members[0], passed_over=True, waiting_at=tx.now)
        if tx.value(
            f"SELECT 1 FROM changes WHERE {IS_QUEUED} AND passed_over = FALSE LIMIT 1", id=project.id
        ):
            return
    pause = min(2 ** min(project.retries, 10), LONGEST_RETRY_SECONDS)
    tx.update(Project, project, retries=project.retries + 1, retry_at=tx.now + pause)


def _end(tx: Tx, batch: Batch, outcome: str) -> None:
    tx.update(Batch, batch, ended_at=tx.now, outcome=outcome)
    projects.tell(tx, batch.project_id, f"batch {outcome}")


def retry_if_due(tx: Tx, project_id: str) -> None:
    project = tx.get(Project, project_id)
    if project.retry_at is not None and project.retry_at <= tx.now:
        tx.update(Project, project, retry_at=None)
        projects.tell(tx, project.id, "retry")
