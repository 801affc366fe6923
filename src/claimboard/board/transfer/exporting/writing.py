"""Writes an export from one snapshot, row by row, without taking a lock."""

import csv
import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from pydantic_core import to_json
from sqlalchemy import Connection, text

from claimboard.board.basics.shapes import as_time
from claimboard.board.core import tasks
from claimboard.board.storage.store import Store
from claimboard.board.storage.transaction import Caller
from claimboard.board.transfer.exporting import formulas
from claimboard.board.transfer.exporting.layout import RECORD, VERSION

Format = Literal["jsonl", "csv"]

CSV_HEADER = (
    "key,title,status,priority,project,labels,due,parent,depends on,assignee,created,description,id,url"
)
# A task comes once for each of its dependencies, so that nothing need be remembered from one task to the next.
_TASKS_WITH_BLOCKERS = """SELECT t.*, p.number AS parent, m.name AS assignee, b.number AS blocker FROM tasks t
    LEFT JOIN tasks p ON p.id = t.parent_id LEFT JOIN members m ON m.id = t.assignee_id
    LEFT JOIN dependencies d ON d.task_id = t.id LEFT JOIN tasks b ON b.id = d.depends_on_id
    WHERE t.workspace_id = :workspace ORDER BY t.number"""


def write_export(store: Store, caller: Caller, format: Format, path: Path) -> None:
    with _snapshot(store) as snapshot:
        (_write_jsonl if format == "jsonl" else _write_csv)(snapshot, caller.workspace_id, path)


@contextmanager
def _snapshot(store: Store) -> Iterator[Connection]:
    """SQLAlchemy's connection and not a Tx, because it streams rows where a Tx would fetch them all."""
    with store.database.engine.connect() as connection:
        if store.database.file:
            connection.exec_driver_sql("BEGIN")
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
        try:
            yield connection.execution_options(yield_per=500)
        finally:
            connection.invalidate()  # So that its settings never return to the pool.


def _write_jsonl(snapshot: Connection, workspace_id: str, path: Path) -> None:
    with path.open("wb") as file:
        file.write(to_json({"claimboardExport": VERSION, "exportedAt": datetime.now(UTC)}) + b"\n")
        written = 0
        for name, layout in RECORD.items():
            for row in snapshot.execute(layout.query(workspace_id)):
                file.write(to_json({"table": name, **layout.to_fields(row)}) + b"\n")
                written += 1
        # Shows that the file was not cut short at the end of a line.
        file.write(to_json({"rows": written}) + b"\n")


def _write_csv(snapshot: Connection, workspace_id: str, path: Path) -> None:
    rows = snapshot.execute(text(_TASKS_WITH_BLOCKERS), {"workspace": workspace_id})
    # Excel reads UTF-8 only after a byte-order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL)
        writer.writerow(CSV_HEADER.split(","))
        for _, of_one_task in groupby(rows, lambda row: row.number):
            writer.writerow(formulas.guarded(cell or "") for cell in _cells(list(of_one_task)))


def _cells(rows: list[Any]) -> list[str | None]:
    task = rows[0]
    return [
        tasks.key(task),
        task.title,
        task.status,
        tasks.PRIORITIES[task.priority],
        task.project,
        ", ".join(json.loads(task.labels)),
        _time(task.due_at),
        task.parent and f"T-{task.parent}",
        ", ".join(f"T-{number}" for number in sorted(row.blocker for row in rows if row.blocker)),
        task.assignee,
        _time(task.created_at),
        task.description,
        task.id,
        task.source_url,
    ]


def _time(seconds: float | None) -> str:
    return "" if seconds is None else f"{as_time(seconds):%Y-%m-%dT%H:%M:%SZ}"
