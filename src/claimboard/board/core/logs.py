"""Reading a log. Its id is its run's or its thread's; a sender's turn on a thread's result has one beside that."""

import json
from dataclasses import dataclass

from pydantic import Field

from claimboard.board.basics.shapes import Output, Time
from claimboard.board.storage.tables.logs import LogChunk
from claimboard.board.storage.transaction import Tx

PAGE_WEIGHT = 100_000
LAST_WORDS_SECONDS = 15  # For the command of a turn that the server ended to stop, and its runner to say so.


class LogEntry(Output):
    at: Time
    kind: str = Field(description="message, thinking, tool, result, output, errors, note, or gap")
    text: str


@dataclass
class Stretch:
    entries: list[LogEntry]
    start: int
    stop: int
    more: bool


def of_sender(thread_id: str) -> str:
    return f"{thread_id}-reply"


def last_chunk(tx: Tx, log_id: str) -> LogChunk | None:
    columns = "stop, weight, doing"
    statement = f"SELECT {columns} FROM log_chunks WHERE log_id = :id ORDER BY start DESC LIMIT 1"
    chunk: LogChunk | None = tx.first(statement, id=log_id)
    return chunk


def is_being_written(tx: Tx, log_id: str) -> bool:
    turn = tx.first("SELECT * FROM turns WHERE log_id = :id ORDER BY id DESC LIMIT 1", id=log_id)
    if turn is None or turn.outcome:
        return False
    return turn.ended_at is None or turn.ended_at > tx.now - LAST_WORDS_SECONDS


def after(tx: Tx, log_id: str, position: int) -> Stretch:
    first = tx.value(
        "SELECT weight FROM log_chunks WHERE log_id = :id AND start >= :position ORDER BY start LIMIT 1",
        id=log_id,
        position=position,
    )
    if first is None or not (last := last_chunk(tx, log_id)):
        return Stretch([], position, position, more=False)
    return _stretch(_between(tx, log_id, first, first + PAGE_WEIGHT), position, last)


def ending(tx: Tx, log_id: str, weight: int) -> Stretch:
    """About so much of its end."""
    if not (last := last_chunk(tx, log_id)):
        return Stretch([], 0, 0, more=False)
    chunks = _between(tx, log_id, last.weight - weight, last.weight)
    return _stretch(chunks, chunks[0].start, last)


def _between(tx: Tx, log_id: str, low: int, high: int) -> list[LogChunk]:
    statement = (
        "SELECT * FROM log_chunks WHERE log_id = :id AND weight BETWEEN :low AND :high ORDER BY weight"
    )
    return tx.all(statement, id=log_id, low=low, high=high)


def _stretch(chunks: list[LogChunk], start: int, last: LogChunk) -> Stretch:
    entries, position = [], start
    for chunk in chunks:
        rows = json.loads(chunk.entries)
        if left_out := chunk.start - position:
            rows.insert(0, [rows[0][0], "gap", f"About {left_out:,} characters were left out here."])
        entries += [LogEntry(at=at, kind=kind, text=text) for at, kind, text in rows]
        position = chunk.stop
    return Stretch(entries, start, position, more=position < last.stop)
