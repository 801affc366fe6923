"""Decisions and learnings: what one run found out, handed to later runs on related tasks."""

from typing import Literal

from claimboard.board.basics.refusals import invalid
from claimboard.board.basics.shapes import Id, Name, Output, Time, Words, Write
from claimboard.board.calls.operations import operation
from claimboard.board.core import events, indexing, tasks
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.tasks import Note, Task
from claimboard.board.storage.transaction import Tx

Kind = Literal["decision", "learning"]
MOST_SHOWN = 10
# People's decisions have room of their own, in each scope, and leave some for agents'.
MOST_OF_PEOPLE = 50
FEWEST_OF_AGENTS = 5


class NoteView(Output):
    id: str
    text: str
    reason: str | None
    project: str | None
    task_id: str | None
    by: str
    by_name: str | None
    at: Time


def view(tx: Tx, note: Note) -> NoteView:
    return NoteView(
        id=note.id,
        text=note.text,
        reason=note.reason,
        project=note.project,
        task_id=note.task_id,
        by=note.author_id,
        by_name=tx.name_of(note.author_id),
        at=note.created_at,
    )


def add(
    tx: Tx, kind: Kind, text: str, task: Task | None, project: str | None, reason: str | None = None
) -> Note:
    note: Note = tx.insert(
        Note,
        id=new_id(kind[:3]),
        kind=kind,
        text=text,
        reason=reason,
        task_id=task.id if task else None,
        project=project,
        author_id=tx.caller.id,
        by_person=kind == "decision" and tx.caller.is_person,
    )
    return note


def related(tx: Tx, task: Task, dependency_ids: list[str], kind: Kind) -> list[NoteView]:
    """People's decisions lead. The closest first: on the task, its parent or dependencies; its project; the board."""
    task_ids = [task.id, *filter(None, [task.parent_id]), *dependency_ids]
    scopes = ["task_id IN :task_ids"]
    if task.project:
        scopes.append("workspace_id = :workspace AND project = :project")
    if kind == "decision":
        scopes.append("workspace_id = :workspace AND project IS NULL AND task_id IS NULL")
    peoples = _latest(tx, task, task_ids, scopes, kind, by_person=True) if kind == "decision" else []
    others = _latest(tx, task, task_ids, scopes, kind, by_person=False)
    return [view(tx, note) for note in peoples + others[: max(MOST_SHOWN - len(peoples), FEWEST_OF_AGENTS)]]


def _latest(
    tx: Tx, task: Task, task_ids: list[str], scopes: list[str], kind: Kind, *, by_person: bool
) -> list[Note]:
    each = (
        f"""SELECT * FROM (SELECT *, {distance} AS distance FROM notes
                WHERE {scope} AND kind = :kind AND by_person = :by_person ORDER BY id DESC LIMIT :most) AS scope"""
        for distance, scope in enumerate(scopes)
    )
    found = tx.all(
        f"{' UNION ALL '.join(each)} ORDER BY distance, id DESC",
        task_ids=task_ids,
        project=task.project,
        kind=kind,
        by_person=by_person,
        most=MOST_OF_PEOPLE if by_person else MOST_SHOWN,
    )
    return list({note.id: note for note in found}.values())


class RecordDecision(Write):
    text: Words
    reason: Words | None = None
    project: Name | None = None
    task_id: Id | None = None


class Recorded(Output):
    decision_id: str


@operation(Who.ANYONE, tool=True)
def record_decision(tx: Tx, args: RecordDecision) -> Recorded:
    """Record a decision that later work should respect. start_task shows it on related tasks: those of the project
    or around the task, or all if you give neither."""
    task = tasks.find(tx, args.task_id, "taskId") if args.task_id else None
    if task and task.project and args.project not in (None, task.project):
        raise invalid(
            "project", f"{tasks.key(task)} is in the project {task.project!r}", "Pass only one of them."
        )
    note = add(tx, "decision", args.text, task, args.project or (task.project if task else None), args.reason)
    indexing.of_decisions(tx, note.id)
    events.log(tx, "decision.recorded", note.task_id, decision_id=note.id, text=args.text)
    return Recorded(decision_id=note.id)
