"""What an import will do, worked out from its file before anything is written."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import StringConstraints

from claimboard.board.basics import folding
from claimboard.board.basics.shapes import Input, Name, Output
from claimboard.board.storage.store import Store
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Caller, Tx
from claimboard.board.transfer.importing import links
from claimboard.board.transfer.importing.drafts import Draft, Linked, Reading
from claimboard.board.transfer.importing.readers import formats
from claimboard.board.transfer.importing.readers.dates import DateOrder
from claimboard.board.transfer.importing.readers.formats import Format
from claimboard.board.transfer.importing.readers.headers import Columns, chosen_in

# A batch is one transaction, for which agents' writes wait. These keep it to some tens of milliseconds.
BATCH_ITEMS = 200
BATCH_CHARACTERS = 200_000


class Options(Input):
    format: Format | None = None
    filename: Annotated[str, StringConstraints(max_length=500)] = ""
    project: Name | None = None
    date_order: DateOrder | None = None
    columns: Columns = []
    dry_run: bool = False


class Finding(Output):
    reason: str
    items: list[str]


class Report(Output):
    format: str
    dry_run: bool
    created: int
    statuses: dict[str, int]
    subtasks: int
    dependencies: int
    first_key: str | None = None
    last_key: str | None = None
    skipped: list[Finding] = []
    changed: list[Finding] = []
    unmapped_fields: dict[str, int] = {}


@dataclass
class Plan:
    report: Report
    batches: list[str]
    # Applied in the transaction that accepts the import, so that they can still refuse it.
    opening: int = 1


def batched(step: str, items: Iterable[object], **arguments: str) -> Iterator[str]:
    """Each batch is the JSON of a call to the function in `batches.STEPS` that `step` names."""
    head = json.dumps({"step": step, **arguments}).removesuffix("}")
    group: list[str] = []
    size = 0
    for item in items:
        group.append(json.dumps(item, ensure_ascii=False))
        size += len(group[-1])
        if len(group) == BATCH_ITEMS or size >= BATCH_CHARACTERS:
            yield f'{head}, "items": [{", ".join(group)}]}}'
            group, size = [], 0
    if group:
        yield f'{head}, "items": [{", ".join(group)}]}}'


def already_here(tx: Tx, origins: Iterable[str]) -> dict[str, str]:
    """The id of each task that has one of these origins, or has it as its own id."""
    rows = tx.all(
        """SELECT origin, task_id, workspace_id FROM task_origins WHERE workspace_id = :workspace AND origin IN :ids
           UNION ALL SELECT id, id, workspace_id FROM tasks WHERE id IN :ids""",
        ids=list(origins),
    )
    return {row.origin: row.task_id for row in rows if row.workspace_id == tx.workspace_id}


def plan_tasks(store: Store, caller: Caller, text: str, options: Options) -> Plan:
    """No transaction stays open while the text is read."""

    def look_up(origins: set[str]) -> dict[str, str]:
        with store.transaction(caller, write=False) as tx:
            return already_here(tx, origins)

    reading = formats.read(
        text,
        format=options.format,
        filename=options.filename,
        date_order=options.date_order,
        columns=chosen_in(options.columns),
    )
    for draft in reading.drafts:
        draft.project = draft.project or options.project or ""
    linked = links.link(reading, look_up(links.origins_named(reading)))
    known = look_up({origin for task in linked for origin in (task.origin, task.former_origin) if origin})
    with store.transaction(caller, write=False) as tx:
        _recognise_former(tx, linked, known)
    new = {task: task.draft for task in linked if task.draft and task.origin not in known}
    for task in linked:
        if task.draft and task not in new:
            reading.skip("It is on the board already, and stays as it is", task.draft.place, task.draft.title)
    adoptions = [(task.origin, task.parent.origin) for task in new if task.parent and task.parent not in new]
    return Plan(
        _report(reading, new, options), [*batched("tasks", _items(new)), *batched("adoptions", adoptions)]
    )


def _recognise_former(tx: Tx, linked: list[Linked], known: dict[str, str]) -> None:
    """An origin of 0.2.0 left out an item's heading, which its task has as a label. Parents come first in a list."""
    taken = {task.origin for task in linked}
    for task in linked:
        if not task.draft or task.origin in known or task.former_origin in taken:
            continue
        if task.former_origin in known and (task.parent is None or task.parent.origin in known):
            labels = json.loads(tx.get(Task, known[task.former_origin]).labels)
            if set(task.draft.labels) <= set(labels):
                task.origin = task.former_origin


def _report(reading: Reading, new: dict[Linked, Draft], options: Options) -> Report:
    for task, draft in new.items():
        if draft.status == "todo" and any(t.draft and t.draft.status == "dropped" for t in task.depends_on):
            reading.note("It depends on a dropped task, and is blocked until you remove that link", draft)
    arriving = set(new.values())
    changed = {
        reason: [text for draft, text in notes if draft in arriving]
        for reason, notes in reading.changed.items()
    }
    return Report(
        format=reading.format,
        dry_run=options.dry_run,
        created=len(new),
        statuses=Counter(draft.status for draft in new.values()),
        subtasks=sum(task.parent is not None for task in new),
        dependencies=sum(len(task.depends_on) for task in new),
        skipped=[Finding(reason=reason, items=items) for reason, items in reading.skipped.items()],
        changed=[Finding(reason=reason, items=items) for reason, items in changed.items() if items],
        unmapped_fields=dict((+reading.unmapped_fields).most_common()),
    )


def _items(new: dict[Linked, Draft]) -> Iterator[dict[str, Any]]:
    by_age = list(new)
    if all(draft.created_at for draft in new.values()):
        by_age.sort(key=lambda task: new[task].created_at or 0)
    rank = {task: rank for rank, task in enumerate(by_age)}
    subtasks = defaultdict(list)
    for task in by_age:
        if task.parent in new:
            subtasks[task.parent].append(task)
    ordered = _awaited_first(by_age, subtasks)
    for task in reversed(ordered):
        if task.parent and task.parent.draft:
            new[task].project = new[task].project or task.parent.draft.project
            new[task].priority = new[task].priority or task.parent.draft.priority
    for task in ordered:
        draft = new[task]
        yield {
            "origin": task.origin,
            "rank": rank[task],
            "fields": {
                "title": draft.title,
                "description": draft.description,
                "status": draft.status,
                "priority": draft.priority or "normal",
                "labels": draft.labels,
                "project": draft.project or None,
                "source_url": draft.url or None,
                "due_at": draft.due_at and draft.due_at.timestamp(),
            }
            | ({"created_at": draft.created_at.timestamp()} if draft.created_at else {}),
            **folding.entry(
                " ".join([draft.title, draft.description, draft.project, *draft.labels])
            )._asdict(),
            "depends_on": [blocker.origin for blocker in task.depends_on],
            "subtasks": [subtask.origin for subtask in subtasks.get(task, ())],
            "is_subtask": task.parent is not None,
        }


def _awaited_first(tasks: list[Linked], subtasks: dict[Linked, list[Linked]]) -> list[Linked]:
    """Each task after all that it waits for, so that none is ever on the board without its blockers."""
    unvisited = set(tasks)
    ordered = []
    path: list[tuple[Linked | None, Iterator[Linked]]] = [(None, iter(tasks))]
    while path:
        task, awaited = path[-1]
        if following := next((other for other in awaited if other in unvisited), None):
            unvisited.remove(following)
            path.append((following, iter([*following.depends_on, *subtasks.get(following, ())])))
            continue
        path.pop()
        if task:
            ordered.append(task)
    return ordered
