"""What a card on the Board shows besides its title."""

import json
from dataclasses import dataclass
from datetime import datetime

from claimboard.board.basics.shapes import as_time
from claimboard.board.core import tasks
from claimboard.board.core.tasks import CARD_COLUMNS, CLOSED, Card, Stub
from claimboard.board.pages import code, logs
from claimboard.board.planning import showing
from claimboard.board.storage.tables.claims import IS_LIVE
from claimboard.board.storage.transaction import Tx


@dataclass
class Marks:
    stamp: str
    labels: list[str]
    parent: Stub | None
    reserved_for: str | None
    asks: bool
    blocked: bool
    has_unlanded: bool
    last_note: str | None
    run_id: str | None
    doing: str | None  # None unless a runner is at work on it.
    lease_expires_at: datetime | None


def marks(tx: Tx, cards: list[Card]) -> dict[str, Marks]:
    rows = tx.all(
        f"""SELECT t.id, t.status, t.labels, t.parent_id, t.reserved_for, r.lease_expires_at, r.id AS run_id,
                   substr(r.last_note, 1, 200) AS note,
                   EXISTS (SELECT 1 FROM ready_tasks WHERE task_id = t.id) AS ready,
                   EXISTS (SELECT 1 FROM questions WHERE task_id = t.id AND state = 'open') AS asks
            FROM tasks t LEFT JOIN runs r ON r.task_id = t.id AND r.{IS_LIVE} WHERE t.id IN :ids""",
        ids=[card.id for card in cards],
    )
    stamps = showing.stamps(tx, [card.id for card in cards])
    doing = logs.doing(tx, [row.run_id for row in rows if row.run_id])
    unlanded = code.with_unlanded_work(tx, [card.id for card in cards if card.status not in CLOSED])
    parent_ids = list({row.parent_id for row in rows} - {None})
    parents = {
        parent.id: tasks.stub(parent)
        for parent in tx.all(f"SELECT {CARD_COLUMNS} FROM tasks t WHERE id IN :ids", ids=parent_ids)
    }
    return {
        row.id: Marks(
            stamp=stamps[row.id],
            labels=json.loads(row.labels),
            parent=parents.get(row.parent_id),
            reserved_for=None if row.status in CLOSED else tx.name_of(row.reserved_for),
            asks=bool(row.asks),
            blocked=row.status == "todo" and not row.ready and not row.asks,
            has_unlanded=row.id in unlanded,
            last_note=row.note,
            run_id=row.run_id,
            doing=doing.get(row.run_id),
            lease_expires_at=row.lease_expires_at and as_time(row.lease_expires_at),
        )
        for row in rows
    }
