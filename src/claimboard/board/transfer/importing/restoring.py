"""Plans the import of a whole workspace's export into an empty workspace."""

import hashlib
import json
import re
import secrets
import sqlite3
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from claimboard.board.basics import task_graph
from claimboard.board.basics.refusals import Refusal, invalid
from claimboard.board.basics.shapes import parse
from claimboard.board.core import members, tasks
from claimboard.board.policy import rights
from claimboard.board.storage.migrate import migrate
from claimboard.board.storage.store import Store
from claimboard.board.storage.tables import metadata
from claimboard.board.storage.tables.members import Member, Workspace
from claimboard.board.storage.transaction import Caller, Tx
from claimboard.board.timers.timelines import TIMELINES
from claimboard.board.transfer.exporting.layout import RECORD, VERSION
from claimboard.board.transfer.importing import attached, batches
from claimboard.board.transfer.importing.drafts import BadFile
from claimboard.board.transfer.importing.plans import Finding, Options, Plan, Report, batched
from claimboard.board.transfer.importing.readers.records import Record, parse_json

Rows = dict[str, list[dict[str, Any]]]

_EXPORT_AGAIN = "Export the workspace again, and import that file as it is."
_IDS_AT_ONCE = 5000


def is_export(text: str) -> bool:
    return re.match(r'\W*\{[^\n]{0,200}"claimboardExport"', text[:400]) is not None


def plan_restore(store: Store, caller: Caller, text: str, options: Options) -> Plan:
    rights.require_to_restore(caller)
    if options.project:
        raise invalid("project", "does not apply to the export of a whole workspace", "Leave it out.")
    rows = _read(text)
    if name := attached.first_damaged(rows["attachments"], rows["attachment_parts"]):
        raise BadFile(f"The attachment {name!r} is damaged.", _EXPORT_AGAIN)
    with store.transaction(caller, write=False) as tx:
        batches.require_empty(tx)
        present = tx.all("SELECT * FROM members WHERE workspace_id = :workspace AND removed_at IS NULL")
        taken = _any_id_is_taken(tx, _own_ids(rows))
    _mark_what_people_said(rows)
    replaced, changed = _merge_members(rows, present)
    _give_ids(rows, replaced, renew=taken)
    if taken:
        reason = "The ids are in use on this server, so the copy has new ones"
        changed.insert(0, Finding(reason=reason, items=["every row"]))
    changed += _settle_links(rows)
    report = Report(
        format="claimboard",
        dry_run=options.dry_run,
        created=len(rows["tasks"]),
        statuses=Counter(task["status"] for task in rows["tasks"]),
        subtasks=sum(task["parent_id"] is not None for task in rows["tasks"]),
        dependencies=len(rows["dependencies"]),
        changed=changed,
    )
    opening, rest = _batches(rows)
    workflows = _rehearse(store, caller, present, [*opening, *rest])
    return Plan(report, [*opening, *rest, *workflows], opening=len(opening))


def _read(text: str) -> Rows:
    lines = parse_json(text.removeprefix("\ufeff"))
    _, head = next(lines)
    if (version := Record(head, "line 1").get("claimboardExport")) != VERSION:
        raise BadFile(
            f"The export has version {str(version)[:20]}, and this server reads version {VERSION}.",
            "Upgrade Claimboard.",
        )
    rows: Rows = {table: [] for table in RECORD}
    for count, (line, fields) in enumerate(lines):
        if isinstance(fields, dict) and "rows" in fields:
            if fields == {"rows": count} and next(lines, None) is None:
                return rows
            break
        table, row = _row(line, fields)
        rows[table].append(row)
    raise BadFile("The export is incomplete: its last line does not count its rows.", _EXPORT_AGAIN)


def _row(line: int, fields: Any) -> tuple[str, dict[str, Any]]:
    table = Record(fields, f"line {line}").text("table")
    if table not in RECORD:
        raise BadFile(f"Line {line} is of the unknown table {table[:60]!r}.", "Upgrade Claimboard.")
    del fields["table"]
    try:
        return table, vars(parse(RECORD[table].fields, fields))
    except Refusal as refusal:
        raise BadFile(f"Line {line} is damaged: {refusal.message}.", _EXPORT_AGAIN) from None


def _own_ids(rows: Rows) -> list[str]:
    return [row["id"] for table in RECORD if "id" in RECORD[table].columns for row in rows[table]]


def _any_id_is_taken(tx: Tx, ids: list[str]) -> bool:
    """In any table: the search index and the outbox know their subjects by id alone."""
    keyed = [
        name
        for name, table in metadata.tables.items()
        if "id" in table.c and table.c.id.autoincrement is not True
    ]
    return any(
        tx.value(f"SELECT 1 FROM {table} WHERE id IN :ids LIMIT 1", ids=ids[start : start + _IDS_AT_ONCE])
        for start in range(0, len(ids), _IDS_AT_ONCE)
        for table in keyed
    )


def _mark_what_people_said(rows: Rows) -> None:
    """Their decisions, and their estimates, which an export of 0.2.0 shows only in its log."""
    people = {member["id"] for member in rows["members"] if member["kind"] == "person"}
    for note in rows["notes"]:
        note["by_person"] = note["kind"] == "decision" and note["author_id"] in people
    estimators = {
        event["task_id"]: event["actor_id"]
        for event in rows["events"]
        if event["type"] == "task.edited" and '"reviewMinutes"' in event["data"]
    }
    for task in rows["tasks"]:
        if task["estimated_by_person"] is None and task["id"] in estimators:
            task["estimated_by_person"] = estimators[task["id"]] in people


def _merge_members(rows: Rows, present: list[Member]) -> tuple[dict[str, str], list[Finding]]:
    """Leaves out the members who are here already, and gives for each the id that takes its place."""
    namesakes = {(member.kind, member.name_key): member for member in present}
    namesakes |= {(member.kind, member.email.lower()): member for member in present if member.email}
    replaced, merged, demoted, added = {}, [], [], []
    for member in rows["members"]:
        member["name_key"] = members.name_key(member["name"])
        names = (member["name_key"], (member["email"] or "").lower())
        same = next(filter(None, (namesakes.get((member["kind"], name)) for name in names)), None)
        if same and member["removed_at"] is None:
            replaced[member["id"]] = same.id
            merged.append(member["name"])
            continue
        added.append(member)
        if member["is_owner"]:
            member["is_owner"] = False
            demoted.append(member["name"])
    rows["members"] = added
    findings = {
        "A member of that name or address is here already, and takes over the record": merged,
        "The workspace keeps its owner, so the former one is a member": demoted,
    }
    return replaced, [Finding(reason=reason, items=items) for reason, items in findings.items() if items]


def _give_ids(rows: Rows, replaced: dict[str, str], *, renew: bool) -> None:
    """Ids are unique on a server, so a copy beside its original needs new ones.

    A new id keeps the old one's first part, which is its time, and so its place in every list.
    """
    salt = secrets.token_bytes(16)

    def renewed(id: str) -> str:
        return id[:-12] + hashlib.blake2b(id.encode(), key=salt, digest_size=6).hexdigest()

    ids = {id: renewed(id) if renew else id for id in _own_ids(rows)} | replaced
    for table, layout in RECORD.items():
        for column in layout.references:
            for row in rows[table]:
                # An id that is not the file's own must not be left pointing into another workspace.
                row[column] = row[column] and (ids.get(row[column]) or renewed(row[column]))
    for table, column in (("events", "data"), ("inbox_items", "text"), ("tasks", "people_chose")):
        for row in rows[table]:
            row[column] = row[column] and re.sub(r"[\w-]{36,}", lambda id: ids.get(id[0], id[0]), row[column])


def _settle_links(rows: Rows) -> list[Finding]:
    """Marks the dependencies that subtasks do not inherit, and reports the cycles that an earlier release allowed."""
    parents = {task["id"]: task["parent_id"] for task in rows["tasks"]}
    if task_graph.cycles((id, parent) for id, parent in parents.items() if parent):
        raise BadFile("The export's rows do not fit together: a task is its own subtask.", _EXPORT_AGAIN)
    links = [(row["task_id"], row["depends_on_id"]) for row in rows["dependencies"]]
    for row, link in zip(rows["dependencies"], links, strict=True):
        row["on_own_subtask"] = task_graph.is_on_own_subtask(parents, *link)
    closed = {task["id"] for task in rows["tasks"] if task["status"] in tasks.CLOSED}
    number = {task["id"]: task["number"] for task in rows["tasks"]}
    items = [
        task_graph.describe(number.get(id, 0) for id in group)
        for group in task_graph.deadlocks(parents, links, closed)
    ]
    return [Finding(reason="Some tasks cannot start", items=items)] if items else []


def _batches(rows: Rows) -> tuple[list[str], list[str]]:
    """The opening holds all that others could take meanwhile: the members' names, and the highest task key."""
    references = list(_take_forward_references(rows))
    decisions = [note["id"] for note in rows["notes"] if note["kind"] == "decision"]
    commented = sorted({comment["task_id"] for comment in rows["comments"]})
    rows["tasks"].sort(key=lambda task: task["number"])
    task_ids = [task["id"] for task in rows["tasks"]]
    first = {
        "workspaces": rows.pop("workspaces")[:1],
        "members": rows.pop("members"),
        "tasks": rows["tasks"][-1:],
    }
    del rows["tasks"][-1:]
    opening, rest = (
        [batch for table, items in part.items() for batch in batched("rows", items, table=table)]
        for part in (first, rows)
    )
    indexes = [*batched("index_tasks", task_ids), *batched("index_decisions", decisions)]
    links = [*references, *batched("comment_events", commented)]
    return [json.dumps({"step": "require_empty"}), *opening], [*rest, *links, *indexes]


def _take_forward_references(rows: Rows) -> Iterator[str]:
    """A row may refer to one that comes later, such as its parent. Those references are set afterwards."""
    earlier: set[str] = set()
    for table, layout in RECORD.items():
        keys = [key for key in layout.table.foreign_keys if key.column.table.name not in earlier]
        columns = [
            key.parent.name for key in keys if key.parent.nullable and key.parent.name in layout.columns
        ]
        items = []
        for row in rows[table]:
            if forward := {column: row[column] for column in columns if row[column]}:
                items.append((row["id"], forward))
                row.update(dict.fromkeys(forward))
        yield from batched("references", items, table=table)
        earlier.add(table)


def _rehearse(store: Store, caller: Caller, present: list[Member], plan: list[str]) -> list[str]:
    """Restores into a database that holds nothing else, and returns the batches that start the workflows.

    Its constraints prove that the rows are whole, and refer to nothing outside the file.
    """
    with TemporaryDirectory() as folder:
        settings = store.settings.model_copy(update={"data_dir": Path(folder), "database_url": None})
        with closing(Store(settings)) as scratch:
            migrate(scratch.database)
            with scratch.transaction(caller) as tx:
                tx.insert(Workspace, id=caller.workspace_id, name="rehearsal")
                tx.insert_many(Member, [vars(member) for member in present])
                outcome = batches.Outcome(person_id=caller.id, format="")
                try:
                    for batch in plan:
                        batches.apply(tx, outcome, batch)
                except sqlite3.IntegrityError as error:
                    raise BadFile(f"The export's rows do not fit together: {error}.", _EXPORT_AGAIN) from None
                return [
                    batch
                    for kind, timeline in TIMELINES.items()
                    for batch in batched("workflows", tx.column(timeline.open_subjects), kind=kind)
                ]
