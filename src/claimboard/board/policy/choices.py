"""What people have chosen on a task, which edits.py lets no agent undo.

A choice is the name of a field, such as `priority`, or one entry of a list, such as `labels:risky`. It stands for
the field's value, or for the entry's being there or not.
"""

import json
from collections.abc import Iterable
from typing import Any

from pydantic.alias_generators import to_snake

from claimboard.board.storage.ids import digest
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

# Column values by column name, with `parent` for parent_id and `depends_on` for a set of ids.
Fields = dict[str, Any]

LISTS = ("labels", "checks", "depends_on")
# Whoever makes a task chooses these, even by leaving them empty. The others they choose by changing the default.
ALWAYS_THE_MAKERS = {"title", "description", "reserved_for"}
WITH_DEFAULTS = ("priority", "project", "due_at", "review_minutes")
# A condition on the row `t`.
IS_PEOPLES = "(t.made_by_person OR t.people_chose <> '[]')"


def of(tx: Tx, task: Task) -> set[str]:
    return _from_the_record(tx, task) if task.people_chose is None else set(json.loads(task.people_chose))


def is_peoples(tx: Tx, task: Task) -> bool:
    """A person made it, or chose something on it."""
    return bool(of(tx, task))


def record(tx: Tx, task: Task, stated: Iterable[str]) -> None:
    """Comes before any edit, an agent's too, after which the task no longer shows what its maker chose."""
    chosen = json.dumps(sorted(of(tx, task).union(stated if tx.caller.is_person else ())))
    if chosen != task.people_chose:
        tx.update(Task, task, people_chose=chosen)


def stated(fields: Fields) -> set[str]:
    return {choice for name, value in fields.items() for choice in _choices(name, value)}


def changed(before: Fields, after: Fields) -> set[str]:
    """`before` has at least the fields of `after`."""
    choices: set[str] = set()
    for name, value in after.items():
        if name in LISTS:
            choices |= _choices(name, before[name]) ^ _choices(name, value)
        elif value != before[name]:
            choices.add(name)
    return choices


def field_of(choice: str) -> str:
    return choice.partition(":")[0]


def fields_of(tx: Tx, task: Task) -> Fields:
    dependencies = tx.column("SELECT depends_on_id FROM dependencies WHERE task_id = :id", id=task.id)
    return vars(task) | {"parent": task.parent_id, "depends_on": set(dependencies)}


def _choices(name: str, value: Any) -> set[str]:
    if name not in LISTS:
        return {name}
    entries = value if name == "depends_on" else json.loads(value)
    if name == "checks":
        entries = [digest(json.dumps(check, sort_keys=True)) for check in entries]
    return {f"{name}:{entry}" for entry in entries}


def _from_the_record(tx: Tx, task: Task) -> set[str]:
    """For a task that nobody has edited, or only under 0.2.0, whose log names the fields of each edit.

    That does not say which entries of a list were a person's, so all are taken to be.
    """
    names: set[str] = set()
    if task.made_by_person:
        names = {name for name in WITH_DEFAULTS if getattr(task, name) != Task.model_fields[name].default}
        names |= {*ALWAYS_THE_MAKERS, *LISTS}
        if task.parent_id and task.priority != tx.get(Task, task.parent_id).priority:
            names.add("priority")  # A subtask's default is its parent's.
    for event in tx.all(
        """SELECT data, (SELECT kind FROM members WHERE id = actor_id) AS actor_kind FROM events
           WHERE task_id = :id AND type IN ('task.edited', 'task.moved') ORDER BY id""",
        id=task.id,
    ):
        edited = _edited_in(json.loads(event.data))
        names = names | edited if event.actor_kind == "person" else names - (edited - {*LISTS})
    return stated({name: value for name, value in fields_of(tx, task).items() if name in names})


def _edited_in(facts: dict[str, Any]) -> set[str]:
    if "fields" in facts:
        return set(map(to_snake, facts["fields"]))
    is_given_back = (facts["before"], facts["status"]) == ("doing", "todo")
    return {"status"} if facts["status"] in ("backlog", "todo") and not is_given_back else set()
