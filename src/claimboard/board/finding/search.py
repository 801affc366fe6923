"""search: finds tasks and decisions by words and filters."""

from typing import Annotated, Any

from pydantic import BeforeValidator

from claimboard.board.basics import folding
from claimboard.board.basics.shapes import UNSTORABLE, AnyCase, Id, Moment, Name, Output, Page, Text
from claimboard.board.calls.operations import operation
from claimboard.board.core import labels, members, notes, tasks
from claimboard.board.core.notes import NoteView
from claimboard.board.core.tasks import Card
from claimboard.board.finding import search_walks
from claimboard.board.finding.search_walks import Wanted
from claimboard.board.policy.roles import Who
from claimboard.board.storage.tables.tasks import Note, Status
from claimboard.board.storage.transaction import Tx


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
    wanted = Wanted(_filters(tx, args), *folding.query(args.query), args.limit + 1)
    if not args.query.strip():
        page, cursor = args.cut(search_walks.tasks(tx, wanted, args.number()), lambda task: task.number)
        return Found(tasks=[tasks.card(tx, task) for task in page], decisions=[], next_cursor=cursor)

    matches, cursor = args.cut(search_walks.matches(tx, wanted, args.cursor), lambda match: match.cursor)
    found = [subject for subject, _ in matches if not isinstance(subject, str)]
    named = tasks.lookup(tx, args.query.strip())
    if named and search_walks.passes(tx, wanted, named):
        others = [task for task in found if task.id != named.id]
        found = others if args.cursor else [named, *others]
    decisions = [notes.view(tx, tx.get(Note, subject)) for subject, _ in matches if isinstance(subject, str)]
    return Found(tasks=[tasks.card(tx, task) for task in found], decisions=decisions, next_cursor=cursor)


def _filters(tx: Tx, args: Search) -> dict[str, Any]:
    filters = {
        "status": args.status,
        "project": args.project,
        "label": args.label and labels.key(args.label),
        "assignee": args.assignee and members.resolve(tx, args.assignee, "assignee", even_removed=True).id,
        "parent": args.parent and tasks.find(tx, args.parent, "parent").id,
        "due_before": args.due_before,
    }
    return {name: value for name, value in filters.items() if value is not None}
