"""Writes the batches of a plan to the board. Each leaves the board consistent."""

import json
from base64 import b64decode
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from pydantic import BaseModel

from claimboard.board.basics.refusals import Refusal
from claimboard.board.core import events, indexing, labels, ledger, outbox, ready_queue, tasks, words
from claimboard.board.planning import creating, links
from claimboard.board.storage.ids import new_uuid
from claimboard.board.storage.tables.imports import TaskOrigin
from claimboard.board.storage.tables.records import Event
from claimboard.board.storage.tables.tasks import SearchEntry, Task, TaskLabel
from claimboard.board.storage.transaction import Tx
from claimboard.board.transfer.exporting.layout import RECORD
from claimboard.board.transfer.importing.plans import Finding, Report, already_here

# Each new task's item in the batch, with its row.
Added = list[tuple[dict[str, Any], Any]]
# A batch is indexed by the handful. From the first that is past any of these, the rest is left to jobs.
HANDFUL, AT_ONCE_SECONDS, AT_ONCE_LABELS = 10, 0.07, 200


class Outcome(BaseModel):
    """What the batches of one import have done so far."""

    person_id: str
    format: str
    created: int = 0
    first_number: int = 0
    last_number: int = 0
    orphans: list[str] = []
    past_limits: list[str] = []

    def count(self, numbers: list[int]) -> None:
        self.created += len(numbers)
        self.first_number = min([*numbers, self.first_number or numbers[0]])
        self.last_number = max([*numbers, self.last_number])

    def announce(self, tx: Tx) -> None:
        """One event for the whole import, so that nothing that follows the log is flooded."""
        if self.created:
            tx.actor_id = self.person_id
            first, last = self._keys()
            events.log(
                tx, "tasks.imported", count=self.created, format=self.format, first_key=first, last_key=last
            )

    def complete(self, report: Report) -> Report:
        report.created = self.created
        if self.created:
            report.first_key, report.last_key = self._keys()
        findings = {
            "A parent that closes a circle is left out": self.orphans,
            "A parent that would pass a limit on subtasks is left out": self.past_limits,
        }
        report.changed += [Finding(reason=reason, items=items) for reason, items in findings.items() if items]
        return report

    def _keys(self) -> tuple[str, str]:
        return f"T-{self.first_number}", f"T-{self.last_number}"


def apply(tx: Tx, outcome: Outcome, batch: str) -> None:
    arguments = json.loads(batch)
    STEPS[arguments.pop("step")](tx, outcome, **arguments)


def _add_tasks(tx: Tx, outcome: Outcome, items: list[dict[str, Any]]) -> None:
    """Looks for each task again, since another import of the same file may be running."""
    named = (o for item in items for o in (item["origin"], *_awaited(item)))
    ids = already_here(tx, set(named))
    items = sorted((item for item in items if item["origin"] not in ids), key=lambda item: item["rank"])
    if not items:
        return
    ids |= {item["origin"]: str(new_uuid()) for item in items}
    last = tx.value("SELECT max(number) FROM tasks WHERE workspace_id = :workspace") or 0
    common = {
        "created_by": outcome.person_id,
        "made_by_person": True,
        "moved_at": tx.now,
        "reserved_for": None,
    }
    rows = [
        common
        | creating.columns(tx, item["fields"])
        | {"id": ids[item["origin"]], "number": n, "position": n}
        for n, item in enumerate(items, last + 1)
    ]
    _insert_tasks(tx, outcome, rows)
    added = [(item, SimpleNamespace(**row, parent_id=None)) for item, row in zip(items, rows, strict=True)]
    tx.insert_many(TaskOrigin, [{"origin": item["origin"], "task_id": task.id} for item, task in added])
    _link(tx, added, ids)
    _index(tx, added)
    # A batch that an earlier release stored names these here.
    _adopt(
        tx,
        outcome,
        [(item["origin"], item["earlier_parent"]) for item in items if item.get("earlier_parent")],
    )


def _index(tx: Tx, added: Added) -> None:
    left = added
    while left and indexing.has_time(tx, AT_ONCE_SECONDS) and _index_at_once(tx, left[:HANDFUL]):
        left = left[HANDFUL:]
    indexing.of_terms(tx, *(task.id for item, task in left if item.get("is_subtask")))
    indexing.of_fields(tx, *(task.id for _, task in _roots(left)))
    indexing.of_subtasks(tx, *(task.id for item, task in _roots(added) if item["subtasks"]))


def _index_at_once(tx: Tx, added: Added) -> bool:
    """What `indexing.of_fields` does, in a few statements for them all. False if that would not be quickly done."""
    entries = [
        {"subject_id": task.id, "words": item["words"], "runs": item.get("runs", "")} for item, task in added
    ]
    labelled = [row for item, task in added for row in labels.rows(task, item["fields"]["labels"])]
    if sum(len(entry["words"]) for entry in entries) > words.AT_ONCE or len(labelled) > AT_ONCE_LABELS:
        return False
    tx.insert_many(SearchEntry, entries)
    tx.insert_many(TaskLabel, labelled)
    ready_queue.refresh(tx, *(task.id for _, task in _roots(added)))
    return True


def _roots(added: Added) -> Added:
    """A subtask is not offered before its whole tree is here, since any ancestor may hold it back."""
    return [(item, task) for item, task in added if not item.get("is_subtask")]


def _awaited(item: dict[str, Any]) -> list[str]:
    return [*item["depends_on"], *item["subtasks"]]


def _link(tx: Tx, added: Added, ids: dict[str, str]) -> None:
    """The file has no cycle, and nothing that was here before waits for a new task yet."""
    for item, task in added:
        if item["subtasks"]:
            subtasks = [ids[subtask] for subtask in item["subtasks"]]
            tx.run(
                "UPDATE tasks SET parent_id = :id WHERE id IN :ids AND parent_id IS NULL",
                id=task.id,
                ids=subtasks,
            )
    edges = {(task.id, ids[blocker]) for item, task in added for blocker in item["depends_on"]}
    of_parents = {ids[blocker] for item, _ in added if item["subtasks"] for blocker in item["depends_on"]}
    links.insert_dependencies(tx, edges, links.parents_from(tx, of_parents))


def _adopt(tx: Tx, outcome: Outcome, items: list[tuple[str, str]]) -> None:
    """Puts new tasks under parents that were here before. It comes last, when every cycle can be seen."""
    ids = already_here(tx, {origin for item in items for origin in item})
    for origin, parent in items:
        task = tx.get(Task, ids[origin])
        tx.run("SAVEPOINT adoption")
        try:
            links.change(tx, task, ids[parent], links.dependency_ids(tx, task))
        except Refusal as refusal:
            tx.run("ROLLBACK TO SAVEPOINT adoption")
            left_out = outcome.orphans if refusal.code == "dependency_cycle" else outcome.past_limits
            left_out.append(f"{tasks.key(task)}: {task.title}")
            indexing.of_fields(tx, task.id)
            indexing.of_subtasks(tx, task.id)
        tx.run("RELEASE SAVEPOINT adoption")


def _insert_tasks(tx: Tx, outcome: Outcome, rows: list[dict[str, Any]]) -> None:
    creating.insert(tx, rows)
    outcome.count([row["number"] for row in rows])


def _add_rows(tx: Tx, outcome: Outcome, table: str, items: list[dict[str, Any]]) -> None:
    if table == "tasks":
        _insert_tasks(tx, outcome, items)
    elif table == "usage_entries":
        for entry in items:
            ledger.add(tx, **entry)
    elif table == "workspaces":
        tx.update(RECORD[table].model, tx.workspace, **items[0])
    else:
        if table == "agent_profiles":  # An agent that was here already may have one, which gives way.
            tx.run("DELETE FROM agent_profiles WHERE id IN :ids", ids=[profile["id"] for profile in items])
        if table == "controls":
            items = [_with_the_one_here(tx, control) for control in items]
        if table == "attachment_parts":
            items = [part | {"content": b64decode(part["content"])} for part in items]
        tx.insert_many(RECORD[table].model, items)


def _with_the_one_here(tx: Tx, control: dict[str, Any]) -> dict[str, Any]:
    """A scope has one control. Of one that was set before the import, what the export leaves unset is kept."""
    here = tx.first(
        """DELETE FROM controls WHERE workspace_id = :workspace
             AND coalesce(project, '') = :project AND coalesce(agent_id, '') = :agent RETURNING *""",
        project=control.get("project") or "",
        agent=control.get("agent_id") or "",
    )
    kept = ("paused_at", "paused_by", "per_day", "per_task") if here else ()
    return control | {name: getattr(here, name) for name in kept if control.get(name) is None}


def _set_references(tx: Tx, _: Outcome, table: str, items: list[tuple[str, dict[str, str]]]) -> None:
    for id, references in items:
        tx.update(RECORD[table].model, SimpleNamespace(id=id), **references)


def _index_tasks(tx: Tx, _: Outcome, items: list[str]) -> None:
    indexing.of_fields(tx, *tx.column("SELECT id FROM tasks WHERE id IN :ids ORDER BY number", ids=items))


def _index_decisions(tx: Tx, _: Outcome, items: list[str]) -> None:
    indexing.of_decisions(tx, *items)


def _renumber_comment_events(tx: Tx, _: Outcome, items: list[str]) -> None:
    """Comments are numbered afresh, and each one's event must name its new number."""
    in_order = "ORDER BY created_at, id"
    for id in items:
        comment_ids = tx.column(f"SELECT id FROM comments WHERE task_id = :id {in_order}", id=id)
        told = tx.all(
            f"SELECT * FROM events WHERE task_id = :id AND type = 'task.commented' {in_order}", id=id
        )
        for event, comment_id in zip(told, comment_ids, strict=False):
            tx.update(Event, event, data=json.dumps(json.loads(event.data) | {"commentId": comment_id}))


def _start_workflows(tx: Tx, _: Outcome, kind: str, items: list[str]) -> None:
    for id in items:
        outbox.tell(tx, kind, id, "restart")


def require_empty(tx: Tx) -> None:
    """A new workspace has its owner, perhaps some agents and a spend limit, and the events that added them."""
    may_have_rows = ("workspaces", "members", "agent_profiles", "controls", "events")
    for table in RECORD:
        if table in may_have_rows:
            continue
        if tx.value(f"SELECT 1 FROM {table} WHERE workspace_id = :workspace LIMIT 1"):
            raise Refusal(
                "workspace_not_empty",
                f"A workspace's export goes only into an empty workspace, and this one has {table}.",
                "Make one with `claimboard admin token --workspace NAME --person YOU`. To add only the tasks "
                "to this one, import the output of `claimboard export --format csv`.",
            )


# These names are stored with each batch, which a later release may have to finish.
STEPS: dict[str, Callable[..., None]] = {
    "tasks": _add_tasks,
    "adoptions": _adopt,
    "require_empty": lambda tx, _: require_empty(tx),
    "rows": _add_rows,
    "references": _set_references,
    "index_tasks": _index_tasks,
    "index_decisions": _index_decisions,
    "comment_events": _renumber_comment_events,
    "workflows": _start_workflows,
}
