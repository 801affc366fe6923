"""Finds tasks and decisions."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from board import members, notes, tasks
from board.notes import NoteView
from board.operations import Who, operation
from board.shapes import UNSTORABLE, AnyCase, Id, Moment, Name, Output, Page, Text
from board.tables.tasks import CAN_BE_DUE, Note, Task
from board.tasks import CARD_COLUMNS, Card, Status
from board.transaction import Tx
from board.words import MATCHING_ENTRIES, full_text_query


def _without_unstorable(given: Any) -> Any:
    return UNSTORABLE.sub(" ", given) if isinstance(given, str) else given


class Search(Page):
    query: Annotated[Text, BeforeValidator(_without_unstorable)] = ""
    status: Annotated[Status | None, AnyCase] = None
    project: Name | None = None
    label: Name | None = None
    assignee: Id | None = None
    parent: Id | None = None
    due_before: Moment | None = None


class Found(Output):
    tasks: list[Card]
    decisions: list[NoteView]
    next_cursor: str | None


@operation(Who.ANYONE, tool=True)
def search(tx: Tx, args: Search) -> Found:
    """Find tasks and decisions, newest first, by words, a task's key or filters. Search before you create a task."""
    conditions, values = _filters(tx, args)
    values |= {"before": args.number(), "limit": args.limit + 1}
    if not args.query.strip():
        page, cursor = args.cut(_filtered_tasks(tx, conditions, values), lambda task: task.number)
        return Found(tasks=[tasks.card(tx, task) for task in page], decisions=[], next_cursor=cursor)

    matches, cursor = args.cut(_matches(tx, args.query, conditions, values), lambda match: match.entry)
    found: list[Task] = [match for match in matches if match.id]
    named = tasks.lookup(tx, args.query.strip())
    if named and not conditions:
        others = [task for task in found if task.id != named.id]
        found = others if args.cursor else [named, *others]
    decisions = [notes.view(tx, tx.get(Note, match.subject_id)) for match in matches if not match.id]
    return Found(tasks=[tasks.card(tx, task) for task in found], decisions=decisions, next_cursor=cursor)


def _filters(tx: Tx, args: Search) -> tuple[dict[str, str], dict[str, Any]]:
    values = {
        "status": args.status,
        "project": args.project,
        "label": args.label,
        "assignee": args.assignee and members.resolve(tx, args.assignee, "assignee").id,
        "parent": args.parent and tasks.find(tx, args.parent, "parent").id,
        "due_before": args.due_before,
    }
    conditions = {
        "status": "t.status = :status",
        "project": "t.project = :project",
        "label": "EXISTS (SELECT 1 FROM task_labels WHERE task_id = t.id AND label = :label)",
        "assignee": "t.assignee_id = :assignee",
        "parent": "t.parent_id = :parent",
        "due_before": f"t.due_at < :due_before AND {CAN_BE_DUE}",
    }
    return {name: condition for name, condition in conditions.items() if values[name] is not None}, values


def _filtered_tasks(tx: Tx, conditions: dict[str, str], values: dict[str, Any]) -> list[Task]:
    if "due_before" in conditions:
        return _due_tasks(tx, conditions, values)
    source, ordered = "tasks t", "t"
    if "label" in conditions:  # Walk the label's own index, so that a rare label is as quick as a common one.
        source, ordered = "task_labels l CROSS JOIN tasks t", "l"
        conditions = conditions | {"label": "l.label = :label AND t.id = l.task_id"}
    where = " AND ".join(
        [f"{ordered}.workspace_id = :workspace", f"{ordered}.number < :before", *conditions.values()]
    )
    return tx.all(
        f"SELECT {CARD_COLUMNS} FROM {source} WHERE {where} ORDER BY {ordered}.number DESC LIMIT :limit",
        **values,
    )


def _due_tasks(tx: Tx, conditions: dict[str, str], values: dict[str, Any]) -> list[Task]:
    """The most overdue first. As in the other lists, the cursor is the number of the last task shown."""
    last = tx.value("SELECT due_at FROM tasks WHERE workspace_id = :workspace AND number = :before", **values)
    return tx.all(
        f"""SELECT {CARD_COLUMNS} FROM tasks t WHERE workspace_id = :workspace AND {" AND ".join(conditions.values())}
            AND (due_at, number) > (:last, :before) ORDER BY due_at, number LIMIT :limit""",
        last=-1e9 if last is None else last,
        **values,
    )


def _matches(tx: Tx, query: str, conditions: dict[str, str], values: dict[str, Any]) -> list[Any]:
    words = full_text_query(tx, query)
    if not words:
        return []
    source, matches, entry = MATCHING_ENTRIES[tx.dialect]
    if conditions.keys() == {"project"}:  # The one filter that decisions have too.
        conditions = {
            "project": "coalesce(t.project, (SELECT project FROM notes WHERE id = e.subject_id)) = :project"
        }
    where = " AND ".join([matches, f"{entry} < :before", "e.workspace_id = :workspace", *conditions.values()])
    return tx.all(
        f"""SELECT e.id AS entry, e.subject_id, {CARD_COLUMNS} FROM {source} LEFT JOIN tasks t ON t.id = e.subject_id
            WHERE {where} ORDER BY {entry} DESC LIMIT :limit""",
        words=words,
        **values,
    )
