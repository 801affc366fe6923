"""What every reader produces: tasks in neutral form, and an account of all that did not carry over."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from claimboard.board.basics.refusals import Refusal
from claimboard.board.basics.shapes import MAX_TEXT
from claimboard.board.storage.tables.tasks import SOURCE_URL
from claimboard.board.transfer.importing import vocabulary

MAX_TITLE = 500
MAX_NAME = 100
MAX_LABELS = 50
MAX_TASKS = 250_000
MAX_LINES = 1_000_000  # Or rows of a table.

_UNPRINTABLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff]")


class BadFile(Refusal):
    """The file cannot be read without guessing, so none of it is imported."""

    def __init__(self, message: str, hint: str) -> None:
        super().__init__("invalid_argument", message, hint, field="text")


def too_large(limit: str) -> Refusal:
    return Refusal("too_large", f"An import takes up to {limit}.", "Split the file, and import each part.")


@dataclass(slots=True, kw_only=True, eq=False)
class Draft:
    """A task as its file states it. `parent`, `depends_on` and `blocks` hold the file's own ids."""

    place: str
    title: str
    ref: str = ""
    aliases: list[str] = field(default_factory=list)
    # An id that means this task in any file, unlike "1", which every spreadsheet has.
    global_id: str = ""
    description: str = ""
    status: str = ""
    archived: bool = False
    priority: str = ""
    labels: list[str] = field(default_factory=list)
    headings: list[str] = field(default_factory=list)  # Those above an item of a list that name no status.
    project: str = ""
    url: str = ""
    due: str = ""
    created: str = ""
    due_at: datetime | None = None
    created_at: datetime | None = None
    parent: str = ""
    depends_on: list[str] = field(default_factory=list)
    blocks: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        return f"{self.place}: {excerpt(self.title)}"


@dataclass
class Reading:
    """The drafts of one file. Each record of the file is either a draft or an entry in `skipped`."""

    format: str
    # Set where links name tasks by global ids with this prefix, and so may point into an earlier import.
    id_prefix: str = ""
    drafts: list[Draft] = field(default_factory=list)
    skipped: defaultdict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    changed: defaultdict[str, list[tuple[Draft, str]]] = field(default_factory=lambda: defaultdict(list))
    unmapped_fields: Counter[str] = field(default_factory=Counter)

    def skip(self, reason: str, place: str, text: str = "") -> None:
        self.skipped[reason].append(f"{place}: {excerpt(text)}" if text else place)

    def note(self, reason: str, draft: Draft, value: str = "") -> None:
        self.changed[reason].append((draft, f"{draft} ({excerpt(value)})" if value else str(draft)))

    def add(self, draft: Draft) -> None:
        """Tidies a draft, and puts its status into the board's words."""
        draft.title = one_line(draft.title)
        draft.description = printable(draft.description).strip()
        if not draft.title:
            self.skip("It has no title", draft.place, draft.description or draft.ref)
            return
        if len(draft.title) > MAX_TITLE:
            draft.description = f"{draft.title}\n\n{draft.description}".strip()
            draft.title = draft.title[: MAX_TITLE - 1] + "…"
            self.note("The title was too long; the whole of it opens the description", draft)
        if len(draft.description) > MAX_TEXT:
            raise BadFile(
                f"The description at {draft.place} has {len(draft.description):,} characters.",
                f"Shorten it to {MAX_TEXT:,}.",
            )
        if len(self.drafts) == MAX_TASKS:
            raise too_large(f"{MAX_TASKS:,} tasks")
        labels = list(dict.fromkeys(filter(None, (self._name(draft, label) for label in draft.labels))))
        for label in labels[MAX_LABELS:]:
            self.note(f"A task has at most {MAX_LABELS} labels, so one is left out", draft, label)
        draft.labels = labels[:MAX_LABELS]
        draft.project = self._name(draft, draft.project)
        draft.status = self._status(draft)
        if draft.url and not (draft.url.isprintable() and re.fullmatch(SOURCE_URL, draft.url)):
            self.note("The source's address is not a web address, and is left out", draft, draft.url)
            draft.url = ""
        self.drafts.append(draft)

    def _name(self, draft: Draft, text: str) -> str:
        name = one_line(text)
        if len(name) > MAX_NAME:
            self.note(f"A label or project is cut to {MAX_NAME} characters", draft, name)
        return name[:MAX_NAME].rstrip()

    def _status(self, draft: Draft) -> str:
        status = vocabulary.stage(printable(draft.status))
        if status == vocabulary.ARCHIVED or (draft.archived and status not in ("done", "dropped")):
            self.note("It was archived and not marked as done, so it is dropped", draft)
            return "dropped"
        if status is None:
            # No agent takes work from the backlog, so a wrong guess here starts nothing.
            self.note("The status is unknown, so the task is in the backlog", draft, draft.status)
            return "backlog"
        if status == vocabulary.IN_PROGRESS:
            self.note("Work in progress arrives as todo", draft, draft.status)
            return "todo"
        return status


def printable(text: str) -> str:
    """Composing makes a few letters longer, which must not take a text past its limit."""
    return _UNPRINTABLE.sub("", min(unicodedata.normalize("NFC", text), text, key=len))


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def excerpt(text: str) -> str:
    line = one_line(text[:200])
    return line if len(line) <= 60 else line[:59] + "…"


def describe(description: str, sections: Iterable[tuple[str, str]]) -> str:
    """One description from a source that keeps several texts on a task."""
    parts = [f"## {heading}\n\n{text.strip()}" for heading, text in sections if text.strip()]
    return "\n\n".join([description.strip(), *parts])


@dataclass(slots=True, eq=False)
class Linked:
    """A task of the file or, with no draft, one of an earlier import that the file points to."""

    draft: Draft | None
    # The same for the same task when its file is imported again.
    origin: str = ""
    # What 0.2.0 stored in its place, where that differs.
    former_origin: str = ""
    parent: "Linked | None" = None
    depends_on: dict["Linked", None] = field(default_factory=dict)

    @property
    def is_done(self) -> bool:
        """As far as the file knows."""
        return self.draft is not None and self.draft.status == "done"
