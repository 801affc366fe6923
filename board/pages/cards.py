"""What a card on the Board shows besides its title, and where a card lands when it is moved."""

import json
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from board import tasks
from board.shapes import as_time
from board.tables.claims import IS_LIVE
from board.tables.tasks import Task
from board.tasks import CLOSED, PRIORITIES, Card
from board.transaction import Tx

MOST_MEMBERS = 500


@dataclass
class Marks:
    labels: list[str]
    reserved_for: str | None
    asks: bool
    blocked: bool
    last_note: str | None
    lease_expires_at: datetime | None


def marks(tx: Tx, cards: list[Card]) -> dict[str, Marks]:
    rows = tx.all(
        f"""SELECT t.id, t.status, t.labels, t.reserved_for, r.lease_expires_at, substr(r.last_note, 1, 200) AS note,
                   EXISTS (SELECT 1 FROM ready_tasks WHERE task_id = t.id) AS ready,
                   EXISTS (SELECT 1 FROM questions WHERE task_id = t.id AND state = 'open') AS asks
            FROM tasks t LEFT JOIN runs r ON r.task_id = t.id AND r.{IS_LIVE} WHERE t.id IN :ids""",
        ids=[card.id for card in cards],
    )
    return {
        row.id: Marks(
            labels=json.loads(row.labels),
            reserved_for=None if row.status in CLOSED else tx.name_of(row.reserved_for),
            asks=bool(row.asks),
            blocked=row.status == "todo" and not row.ready and not row.asks,
            last_note=row.note,
            lease_expires_at=row.lease_expires_at and as_time(row.lease_expires_at),
        )
        for row in rows
    }


def member_choices(tx: Tx) -> list[tuple[str, str]]:
    """The id and name of each agent, then of each person."""
    rows = tx.all(
        f"""SELECT id, name FROM members WHERE workspace_id = :workspace AND removed_at IS NULL
            ORDER BY kind, name_key LIMIT {MOST_MEMBERS}"""
    )
    return [(row.id, row.name) for row in rows]


def beside(tx: Tx, task: Task, neighbour: Task, *, above: bool) -> dict[str, Any]:
    """The changes that put a task just above or below another, as far as its due date lets it."""
    beyond = tx.value(
        f"""SELECT position FROM tasks
            WHERE workspace_id = :workspace AND status = :status AND priority = :priority AND due_order = :due
              AND position {"<" if above else ">"} :position AND id <> :id
            ORDER BY position {"DESC" if above else ""} LIMIT 1""",
        status=neighbour.status,
        priority=neighbour.priority,
        due=neighbour.due_order,
        position=neighbour.position,
        id=task.id,
    )
    if beyond is None:  # Below the last card is still above the next task to be created.
        beyond = neighbour.position - 2 if above else int(max(neighbour.position, 0)) + 1
    return {"priority": PRIORITIES[neighbour.priority], "position": (neighbour.position + beyond) / 2}


def first_of_its_priority(tx: Tx, task: Task) -> Task:
    """Among those that are due at the same time, since due dates come before position."""
    first = tx.value(
        """SELECT id FROM tasks
           WHERE workspace_id = :workspace AND status = :status AND priority = :priority AND due_order = :due
           ORDER BY position LIMIT 1""",
        status=task.status,
        priority=task.priority,
        due=task.due_order,
    )
    return tasks.find(tx, first)
