"""The output of `gh issue list --json`, with whichever fields were asked for."""

import re
from collections.abc import Iterable

from claimboard.board.transfer.importing import vocabulary
from claimboard.board.transfer.importing.drafts import Draft, Reading
from claimboard.board.transfer.importing.readers import priorities
from claimboard.board.transfer.importing.readers.records import Record


def read_github(records: Iterable[Record]) -> Reading:
    reading = Reading("github")
    for record in records:
        url, labels = record.text("html_url", "url"), record.names("labels", "name")
        if record.get("pull_request"):
            reading.skip("A pull request is not a task", record.place, record.text("title"))
            continue
        state, reason = record.text("state") or record.status(), record.text("stateReason", "state_reason")
        ids = list(filter(None, [url, record.text("number"), record.text("id")]))
        draft = Draft(
            place=record.place,
            ref=ids[0] if ids else "",
            aliases=ids[1:],
            global_id=global_id(url),
            url=url,
            archived=record.flag("archived", "isArchived"),
            title=record.text("title"),
            description=record.text("body", "description"),
            status=reason if vocabulary.status(reason) == "dropped" else state,
            priority=record.text("priority") or priorities.among_labels(labels),
            labels=labels,
            project="".join(record.names("milestone", "title")[:1]),
            created=record.text("createdAt", "created_at"),
            parent="".join(_linked(record, "parent", by_url=bool(url))[:1]),
            depends_on=_linked(record, "blockedBy", by_url=bool(url)),
            blocks=_linked(record, "blocking", by_url=bool(url)),
        )
        record.add_to(reading, draft)
    return reading


def global_id(url: str) -> str:
    return url if re.search(r"/issues/\d+$", url) else ""


def _linked(record: Record, field: str, *, by_url: bool) -> list[str]:
    """A link may lead to another repository, whose numbers are not ours, so an address is preferred."""
    pairs = zip(record.names(field, "url"), record.names(field, "number"), strict=True)
    return [(by_url and url) or number for url, number in pairs]
