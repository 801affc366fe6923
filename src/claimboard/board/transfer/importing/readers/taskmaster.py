"""Task Master's tasks.json, with tags or without."""

from typing import Any

from claimboard.board.transfer.importing.drafts import Draft, Reading, describe, excerpt
from claimboard.board.transfer.importing.readers.records import Record

_DEFAULT_TAG = "master"
_SECTIONS = {
    "details": "Details",
    "testStrategy": "Test strategy",
    "acceptanceCriteria": "Acceptance criteria",
}


def tags_of(document: object) -> dict[str, list[Any]]:
    """The tasks under each tag; nothing if this is not Task Master's file."""
    if not isinstance(document, dict):
        return {}
    tags = {_DEFAULT_TAG: document} | document if isinstance(document.get("tasks"), list) else document
    return {
        tag: content["tasks"]
        for tag, content in tags.items()
        if isinstance(content, dict) and isinstance(content.get("tasks"), list)
    }


def read_taskmaster(document: object) -> Reading:
    reading = Reading("taskmaster")
    for tag, tasks in tags_of(document).items():
        for position, task in enumerate(tasks, 1):
            record = Record(task, f"task {position} of {tag}")
            number = record.text("id") or f"#{position}"
            subtasks = [Record(each, f"a subtask of {tag}/{number}") for each in record.many("subtasks")]
            parent = _add(reading, record, tag, number, None, set())
            siblings = {subtask.text("id") for subtask in subtasks}
            for subtask in subtasks:
                _add(reading, subtask, tag, f"{number}.{subtask.text('id').split('.')[-1]}", parent, siblings)
    return reading


def _add(
    reading: Reading, record: Record, tag: str, number: str, parent: Draft | None, siblings: set[str]
) -> Draft:
    def target(dependency: str) -> str:
        """To a subtask, a bare number means its sibling, and a task only if it has no such sibling."""
        if parent and "." not in dependency and dependency in siblings:
            return f"{parent.ref}.{dependency}"
        return f"{tag}/{dependency}"

    sections = [(heading, "\n".join(record.names(name, "text"))) for name, heading in _SECTIONS.items()]
    draft = Draft(
        place=excerpt(f"task {tag}/{number}"),
        ref=f"{tag}/{number}",
        title=record.text("title"),
        description=describe(record.text("description"), sections),
        status=record.status(),
        archived=record.flag("archived"),
        priority=record.text("priority"),
        labels=record.names("tags", "name"),
        project="" if tag == _DEFAULT_TAG else tag,
        created=record.text("createdAt"),
        parent=parent.ref if parent else "",
        depends_on=list(map(target, record.names("dependencies", "id"))),
    )
    # The nesting already says what these do.
    record.get("parentTaskId", "parentId", "parentTask", "isSubtask")
    record.add_to(reading, draft)
    if parent and parent.status == "done" and draft.status == "todo":
        draft.status = "backlog"
        reading.note("Task Master offers no subtask of a task that is done, so it is in the backlog", draft)
    return draft
