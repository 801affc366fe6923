"""What a workspace's export holds. Each row is a line, whose fields follow from its table's declaration."""

import json
import re
from base64 import b64encode
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

from pydantic import AfterValidator, Field, JsonValue, create_model
from pydantic.alias_generators import to_camel
from sqlalchemy import BigInteger, Table, literal_column, select, text
from sqlmodel import SQLModel

from claimboard.board.basics.shapes import Input, StoredMoment, as_time
from claimboard.board.core.attachments import FileName
from claimboard.board.core.tasks import PRIORITIES, Priority
from claimboard.board.storage.tables import metadata
from claimboard.board.storage.tables.attachments import IS_ATTACHED
from claimboard.board.storage.tables.columns import is_secret
from claimboard.board.storage.tables.tasks import SOURCE_URL, Status

VERSION = 1
# Every table is in one of these two lists. Restoring follows this order, so a table comes after those it needs.
EXPORTED = (
    "workspaces",
    "members",
    "tasks",
    "dependencies",
    "task_origins",
    "comments",
    "notes",
    "runs",
    "questions",
    "receipts",
    "approvals",
    "attachments",
    "attachment_parts",
    "inbox_items",
    "projects",
    "project_runners",
    "works",
    "changes",
    "diffs",
    "agent_profiles",
    "trees",
    "tree_tasks",
    "threads",
    "messages",
    "controls",
    "finished_counts",
    "usage_entries",
    "usage_reports",
    "events",
)
LEFT_OUT = {
    "secrets, and what grants access": {
        "credentials",
        "passwords",
        "join_links",
        "logins",
        "oauth_choices",
        "oauth_clients",
        "oauth_connections",
        "oauth_tokens",
        "receivers",
        "server_keys",
    },
    "rebuilt from the record": {"ready_tasks", "search_entries", "task_counts", "task_labels", "usage_sums"},
    "short-lived, or the server's own": {
        "batches",
        "incidents",
        "readers",
        "counters",
        "idempotent_results",
        "import_batches",
        "imports",
        "index_jobs",
        "log_chunks",
        "long_answers",
        "outbox",
        "runners",
        "turns",
        "server_addresses",
        "throttles",
        "uptimes",
        "deliveries",
    },
}
# These mean something only on the server that wrote them.
LOCAL = {
    "workspaces.id",
    "workspaces.name",
    "workspaces.created_at",
    "runs.seen_comment_id",
    "runs.restarts",
    "threads.restarts",
    "threads.holder",
    "messages.turn_id",
    "works.turn_id",
    "works.awaited",
}
# A restore works these out again.
DERIVED = {"dependencies.on_own_subtask", "notes.by_person"}
# No runner's turn travels, so the mail that one was working on is left for the next runner.
_EXPRESSIONS = {"messages.state": "CASE WHEN turn_id IS NULL THEN state ELSE 'retry' END"}
# A file that is half written or half deleted stays behind.
_CONDITIONS = {
    "attachments": IS_ATTACHED,
    "attachment_parts": f"EXISTS (SELECT 1 FROM attachments a WHERE a.id = attachment_id AND {IS_ATTACHED})",
}

_JSON_TYPES: dict[str, Any] = {
    "changes.paths": list[str],
    "diffs.files": list[dict[str, JsonValue]],
    "events.data": dict[str, JsonValue],
    "questions.options": list[str],
    "receipts.body": dict[str, JsonValue],
    "receipts.checks": list[dict[str, JsonValue]],
    "tasks.checks": list[dict[str, JsonValue]],
    "tasks.labels": list[str],
}
_TYPES: dict[str, Any] = {
    "attachments.task_id": str,
    "attachments.name": FileName,
    "attachment_parts.content": str,  # In base64, until its batch is applied.
    "tasks.status": Status,
    "tasks.source_url": Annotated[str, Field(pattern=re.compile(SOURCE_URL))] | None,
    "tasks.priority": Annotated[Priority, AfterValidator(PRIORITIES.index)],
    # A setting can make it greater on SQLite than PostgreSQL could hold.
    "trees.budget": Annotated[int, Field(ge=0), AfterValidator(lambda runs: min(runs, 2**31 - 1))],
}
_TIME = re.compile(r"\w+_(at|until)")


@dataclass(frozen=True)
class Layout:
    model: type[SQLModel]
    table: Table

    @cached_property
    def columns(self) -> list[str]:
        """Serial ids are left out too: rows are written in their order, and numbered afresh."""
        return [
            column.name
            for column in self.table.columns
            if not (column.name == "workspace_id" or column.autoincrement is True or is_secret(column))
            and str(column) not in LOCAL | DERIVED
        ]

    @cached_property
    def references(self) -> list[str]:
        """The columns that hold an id: the row's own, or another's."""
        keys = {key.parent.name for key in self.table.foreign_keys}
        return [name for name in self.columns if name in keys or name == "id" or name.endswith("_id")]

    def query(self, workspace_id: str) -> Any:
        """Selects `columns` from a workspace's rows, oldest first."""
        columns = self.table.columns
        selected = (
            literal_column(_EXPRESSIONS[str(column)]) if str(column) in _EXPRESSIONS else column
            for column in (columns[name] for name in self.columns)
        )
        owner = columns["workspace_id" if "workspace_id" in columns else "id"]
        wanted = owner == workspace_id, text(_CONDITIONS.get(self.table.name, "TRUE"))
        return select(*selected).where(*wanted).order_by(*self.table.primary_key.columns)

    def to_fields(self, row: Any) -> dict[str, Any]:
        """A row of `columns`, as its line shows it. Nulls are left out."""
        return {
            name: show(value)
            for (name, show), value in zip(self._shown, row, strict=True)
            if value is not None
        }

    @cached_property
    def fields(self) -> type[Input]:
        """Validates a line's fields, and turns them back into column values."""
        declared: dict[str, Any] = {}
        for name in self.columns:
            field = self.model.model_fields[name]
            declared[name] = (self._type(name), ... if field.is_required() else field.default)
        return create_model(self.table.name, __base__=Input, **declared)

    @cached_property
    def _shown(self) -> list[tuple[str, Any]]:
        def show(name: str) -> Any:
            if (qualified := f"{self.table.name}.{name}") in _JSON_TYPES:
                return json.loads
            if qualified == "attachment_parts.content":
                return lambda content: b64encode(content).decode()
            if qualified == "tasks.priority":
                return PRIORITIES.__getitem__
            return as_time if _TIME.fullmatch(name) else lambda value: value

        return [(to_camel(name), show(name)) for name in self.columns]

    def _type(self, name: str) -> Any:
        column = self.table.columns[name]
        if str(column) in _JSON_TYPES:
            return Annotated[_JSON_TYPES[str(column)], AfterValidator(json.dumps)]
        if name == "id":
            return Annotated[str, Field(pattern=r"^[a-z0-9_-]{36,60}$")]
        kind = _TYPES.get(str(column), self.model.model_fields[name].annotation)
        if _TIME.fullmatch(name):
            return StoredMoment | None if column.nullable else StoredMoment
        if kind in (int, int | None):
            most = 2**63 if isinstance(column.type, BigInteger) else 2**31
            return Annotated[kind, Field(gt=-most, lt=most)]
        return kind


_MODELS = {mapper.local_table: mapper.class_ for mapper in SQLModel._sa_registry.mappers}
RECORD = {name: Layout(_MODELS[metadata.tables[name]], metadata.tables[name]) for name in EXPORTED}
