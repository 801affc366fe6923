"""save_task: a person saves the form of a task, which others may have changed since it was drawn."""

from typing import Any, TypeVar

from claimboard.board.basics.shapes import Id, Input, Line, Output, Text, Write, parse
from claimboard.board.calls.operations import operation
from claimboard.board.core import tasks
from claimboard.board.planning import editing
from claimboard.board.planning.creating import Checks, Labels, TaskIds
from claimboard.board.planning.editing import KEPT_IN_HISTORY, UpdateTask
from claimboard.board.policy.choices import LISTS
from claimboard.board.policy.roles import Who
from claimboard.board.storage.transaction import Tx

EntryT = TypeVar("EntryT")


class Shown(Input, extra="ignore"):
    """The fields as the form first had them."""

    title: Line
    description: Text
    labels: Labels
    checks: Checks
    depends_on: TaskIds


class SaveTask(Write):
    id: Id
    changes: dict[str, Any]  # As update_task takes them.
    shown: Shown


class Saved(Output):
    key: str
    overwritten: list[str]  # The texts that somebody else had changed too.


@operation(Who.PEOPLE, public=False)
def save_task(tx: Tx, args: SaveTask) -> Saved:
    """A list gains what the person added and loses what they removed. What others did to it meanwhile stands."""
    task = tasks.view(tx, tasks.find(tx, args.id))
    edit, shown = parse(UpdateTask, args.changes | {"id": task.id}), args.shown
    if edit.labels is not None:
        edit.labels = _merged(shown.labels, edit.labels, task.labels)
    if edit.checks is not None:
        edit.checks = _merged(shown.checks, edit.checks, task.checks)
    if edit.depends_on is not None:
        current = [dependency.id for dependency in task.depends_on]
        edit.depends_on = _merged(_ids(tx, shown.depends_on), _ids(tx, edit.depends_on), current)
    # Two lists that are each within the limits may not be so together.
    parse(UpdateTask, edit.model_dump(by_alias=True, include={"id", *LISTS}))
    editing.update_task(tx, edit)
    overwritten = [
        name
        for name in KEPT_IN_HISTORY
        if getattr(edit, name) is not None
        and _words(getattr(task, name)) not in (_words(getattr(edit, name)), _words(getattr(shown, name)))
    ]
    return Saved(key=task.key, overwritten=overwritten)


def _merged(shown: list[EntryT], wanted: list[EntryT], current: list[EntryT]) -> list[EntryT]:
    theirs = [entry for entry in current if entry not in shown and entry not in wanted]
    return [*(entry for entry in wanted if entry in current or entry not in shown), *theirs]


def _ids(tx: Tx, references: list[str]) -> list[str]:
    return [task.id for task in tasks.find_all(tx, dict.fromkeys(references, "dependsOn")).values()]


def _words(text: str) -> list[str]:
    """A form changes the ends of lines."""
    return text.split()
