"""Beads' issues.jsonl, and the output of `bd list --json`."""

from collections.abc import Iterable

from claimboard.board.transfer.importing.drafts import Draft, Reading, describe
from claimboard.board.transfer.importing.readers.records import Record
from claimboard.board.transfer.importing.vocabulary import fold

_BLOCKING = {"blocks", "conditionalblocks", "waitsfor"}
_NOT_WORK = {"agent", "role", "rig", "message", "event"}
_SECTIONS = {
    "design": "Design",
    "acceptance_criteria": "Acceptance criteria",
    "notes": "Notes",
    "close_reason": "Why it was closed",
}


def read_beads(records: Iterable[Record]) -> Reading:
    reading = Reading("beads", id_prefix="beads:")
    for record in records:
        if reason := _why_not_a_task(record):
            reading.skip(reason, record.place, record.text("title", "key", "id"))
        else:
            record.add_to(reading, _draft(record, reading))
    return reading


def _why_not_a_task(record: Record) -> str | None:
    kind, status = record.text("issue_type"), record.text("status")
    if (line_type := record.text("_type")) not in ("", "issue"):
        return "A memory is not a task" if line_type == "memory" else "The line is not an issue"
    labelled = (label.removeprefix("gt:") for label in record.names("labels", "name") if label[:3] == "gt:")
    if _NOT_WORK.intersection([kind, *labelled]):
        return "Agents, messages and events are not tasks"
    if record.get("ephemeral", "wisp"):
        return "An ephemeral record is not a task"
    if record.get("is_template"):
        return "A template is not a task"
    return "It was deleted" if status == "tombstone" else None


def _draft(record: Record, reading: Reading) -> Draft:
    ref, priority, status = record.text("id"), record.text("priority"), record.status()
    sections = [(heading, record.text(name)) for name, heading in _SECTIONS.items()]
    # A pinned bead is standing context, which no agent should claim.
    pinned = (record.get("pinned") or status == "pinned") and status != "closed"
    draft = Draft(
        place=record.place,
        ref=ref,
        # Beads never has a bare number for an id, and any other JSON with ids has a task 1.
        global_id=reading.id_prefix + ref if ref and not ref.isdigit() else "",
        title=record.text("title"),
        description=describe(record.text("description"), sections),
        status="backlog" if pinned else status,
        priority=f"P{priority}" if priority.isdigit() else priority,
        labels=record.names("labels", "name"),
        due=record.text("due_at"),
        created=record.text("created_at"),
        parent=record.text("parent"),
        url=record.text("external_ref", "url"),
        archived=record.flag("archived"),
    )
    if kind := record.text("issue_type"):
        reading.unmapped_fields["issue_type"] += kind != "task"
    for edge in record.many("dependencies"):
        link = Record(edge if isinstance(edge, dict) else {"id": edge}, record.place)
        target, kind = link.text("depends_on_id", "id"), link.text("type", "dependency_type") or "blocks"
        if fold(kind) in _BLOCKING:
            draft.depends_on.append(target)
        elif fold(kind) != "parentchild":
            reading.note("A link that does not block is left out", draft, f"{kind} {target}")
        elif draft.parent not in ("", target):
            reading.note("A second parent is left out", draft, target)
        else:
            draft.parent = target
    # These only count what the record holds anyway.
    record.get("dependency_count", "dependent_count", "comment_count")
    return draft
