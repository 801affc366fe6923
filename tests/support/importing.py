"""What the readers make of a text, in a form that a test can spell out."""

from claimboard.board.transfer.importing.links import link
from claimboard.board.transfer.importing.readers.formats import read


def tasks(text, **options):
    """Title to the other fields that are not at their defaults."""
    found = {}
    for task in link(read(text, **options)):
        draft = task.draft
        fields = {
            "status": draft.status != "todo" and draft.status,
            "priority": draft.priority != "normal" and draft.priority,
            "description": draft.description,
            "labels": draft.labels,
            "project": draft.project,
            "url": draft.url,
            "due": draft.due_at and f"{draft.due_at:%Y-%m-%d %H:%M}",
            "parent": task.parent and task.parent.draft.title,
            "after": [blocker.draft.title for blocker in task.depends_on],
        }
        assert draft.title not in found
        found[draft.title] = {name: value for name, value in fields.items() if value}
    return found


def account(text):
    reading = read(text)
    link(reading)
    return {reason: len(places) for reason, places in (reading.skipped | reading.changed).items()}
