"""The output of `gh project item-list --format json`."""

from claimboard.board.transfer.importing import vocabulary
from claimboard.board.transfer.importing.drafts import Draft, Reading
from claimboard.board.transfer.importing.readers import priorities
from claimboard.board.transfer.importing.readers.github import global_id
from claimboard.board.transfer.importing.readers.records import Record


def read_project(document: Record) -> Reading:
    reading = Reading("github-project")
    items = document.many("items")
    for number, value in enumerate(items, 1):
        item = Record(value, f"item {number}")
        content = Record(item.get("content") or {}, item.place)
        if content.text("type") == "PullRequest":
            reading.skip("A pull request is not a task", item.place, item.text("title"))
        else:
            item.add_to(reading, _draft(item, content))
    if (total := document.number("totalCount")) > len(items):
        reading.skip(
            "The file lacks some of the project's items; run gh again with a higher --limit",
            f"it has {len(items):,} of {total:,.0f}",
        )
    return reading


def _draft(item: Record, content: Record) -> Draft:
    def field(role: str) -> str:
        """A project names its own fields, as a table does its columns."""
        return item.text(*(name for name in item.fields if vocabulary.column(name) == role), role)

    url, id, labels = content.text("url"), item.text("id"), item.names("labels", "name")
    item.get("repository")  # The address says it.
    return Draft(
        place=item.place,
        ref=url or id,
        global_id=global_id(url) or (f"github:{id}" if id.startswith("PVTI_") else ""),
        title=item.text("title") or content.text("title"),
        description=content.text("body") or item.text("body"),
        # The output does not say whether an issue is closed, so one without a status may be finished.
        status=field("status") or "no status",
        archived=item.flag("isArchived", "archived"),
        priority=field("priority") or priorities.among_labels(labels),
        labels=labels,
        project="".join(item.names("milestone", "title")[:1]),
        due=field("due"),
        url=url,
    )
