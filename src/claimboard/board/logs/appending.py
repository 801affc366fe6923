"""append_log: a runner adds to a turn's log, of which the start and the end are kept."""

import json
from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, StringConstraints, model_validator

from claimboard.board.basics.refusals import invalid
from claimboard.board.basics.shapes import Id, Input, Output, Write, excerpt, storable
from claimboard.board.calls.operations import operation
from claimboard.board.core import logs
from claimboard.board.policy.roles import Who
from claimboard.board.runners import turn_leases
from claimboard.board.storage.tables.delegation import Turn
from claimboard.board.storage.tables.logs import LogChunk
from claimboard.board.storage.transaction import Tx

# Weights: an entry weighs its characters, and a little for itself.
KEPT_AT_THE_START, KEPT_AT_THE_END = 200_000, 800_000
ENTRY_OVERHEAD = 50
LONGEST_ENTRY, HEAVIEST_CHUNK, HEAVIEST_CALL = 16_000, 8000, 200_000
LONGEST_NEWS = 200
# All runners together are asked to keep to this, since it is the calls that cost and hardly their size.
CALLS_PER_SECOND = 10
SHORTEST_PAUSE, LONGEST_PAUSE = 0.5, 10
LATEST_TIME = 2**33


class NewEntry(Input):
    kind: Literal["message", "thinking", "tool", "result", "output", "errors", "note"]
    text: Annotated[str, StringConstraints(max_length=LONGEST_ENTRY), BeforeValidator(storable)]
    at: float | None = Field(None, ge=0, le=LATEST_TIME, description="Seconds since the epoch")

    @property
    def weight(self) -> int:
        return len(self.text) + ENTRY_OVERHEAD


class AppendLog(Write):
    turn_id: Id
    number: int = Field(ge=1, le=2**31 - 1, description="Rises with each of the turn's calls")
    entries: list[NewEntry] = Field(min_length=1, max_length=HEAVIEST_CALL // ENTRY_OVERHEAD)
    left_out: int = Field(0, ge=0, le=2**40, description="Characters that the runner dropped before these")

    @model_validator(mode="after")
    def _refuse_too_much(self) -> Self:
        if sum(entry.weight for entry in self.entries) > HEAVIEST_CALL:
            problem = f"hold more than {HEAVIEST_CALL:,} characters, with {ENTRY_OVERHEAD} for each entry"
            raise invalid("entries", problem, "Send them in several calls.")
        return self


class Appended(Output):
    pause_seconds: float = Field(description="How long to gather entries before the next call")


@operation(Who.RUNNERS, own_rate=True)
def append_log(tx: Tx, args: AppendLog) -> Appended:
    """For a runner: add to the log of a turn's run or thread, also after the turn has ended. A call whose number is
    no higher than an earlier one's adds nothing, so it is safe to repeat."""
    turn = turn_leases.own(tx, args.turn_id)
    if turn.log_id is None:
        raise invalid("turnId", "is a turn that has no log", "Log only turns that run a command.")
    if args.number > turn.logged:
        tx.update(Turn, turn, logged=args.number)
        _store(tx, turn.log_id, args)
    return Appended(pause_seconds=_pause(tx))


def _store(tx: Tx, log_id: str, args: AppendLog) -> None:
    last = logs.last_chunk(tx, log_id)
    stop, weight, doing = (last.stop, last.weight, last.doing) if last else (0, 0, None)
    stop += args.left_out
    for entries in _chunks(args.entries):
        start, stop = stop, stop + sum(len(entry.text) + 1 for entry in entries)
        weight += sum(entry.weight for entry in entries)
        doing = next(filter(None, map(_news, reversed(entries))), doing)
        rows = [[round(entry.at or tx.now, 3), entry.kind, entry.text] for entry in entries]
        place = {"log_id": log_id, "start": start, "stop": stop, "weight": weight}
        tx.insert(LogChunk, **place, doing=doing, entries=json.dumps(rows, ensure_ascii=False))
    if weight > KEPT_AT_THE_START + KEPT_AT_THE_END:
        tx.run(
            f"DELETE FROM log_chunks WHERE log_id = :id AND weight > {KEPT_AT_THE_START} AND weight <= :last",
            id=log_id,
            last=weight - KEPT_AT_THE_END,
        )


def _chunks(entries: list[NewEntry]) -> Iterator[list[NewEntry]]:
    """Small rows keep a page, and a batch of pruning, small."""
    chunk: list[NewEntry] = []
    weight = 0
    for entry in entries:
        if chunk and weight + entry.weight > HEAVIEST_CHUNK:
            yield chunk
            chunk, weight = [], 0
        chunk.append(entry)
        weight += entry.weight
    yield chunk


def _news(entry: NewEntry) -> str | None:
    """What it says of what the agent is doing. A tool's answer says less than its call did."""
    lines = entry.text.strip().splitlines()
    if entry.kind == "result" or not lines:
        return None
    line = lines[-1 if entry.kind in ("output", "errors") else 0]
    return "Thinking" if entry.kind == "thinking" else excerpt(line.strip(), LONGEST_NEWS)


def _pause(tx: Tx) -> float:
    """Turns of every workspace count, since they share the server."""
    live = f"SELECT 1 FROM turns WHERE ended_at IS NULL LIMIT {LONGEST_PAUSE * CALLS_PER_SECOND}"
    return max(int(tx.value(f"SELECT count(*) FROM ({live}) AS live")) / CALLS_PER_SECOND, SHORTEST_PAUSE)
