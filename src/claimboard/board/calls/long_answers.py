"""Keeps an answer within what an MCP client shows, and lets the agent read what was cut.

A write's answer cannot be had again, so it is kept. Of a read only the call is kept, and `read_more` repeats it.
"""

import hashlib
import json
from dataclasses import asdict, dataclass
from itertools import accumulate
from typing import Any

from pydantic import Field
from pydantic.alias_generators import to_snake
from pydantic_core import to_json

from claimboard.board.basics.refusals import Refusal, invalid, not_found
from claimboard.board.basics.shapes import Id, Input, Output, parse
from claimboard.board.calls import shortening
from claimboard.board.calls.operations import DECLARED, Operation, operation
from claimboard.board.calls.shortening import Json
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import digest
from claimboard.board.storage.tables.records import LongAnswer
from claimboard.board.storage.transaction import Tx

KEPT_SECONDS = 86_400
MOST_KEPT_FOR_A_MEMBER = 50
# For the note on what was cut, and within that for the fields that it names.
NOTE_BYTES, NAMED_BYTES = 1500, 1200


@dataclass(frozen=True)
class Rest:
    """What `read_more` needs. The same answer has the same id, so repeating a call adds no row."""

    id: str
    body: str
    call: str | None
    most_bytes: int

    def keep(self, tx: Tx) -> None:
        tx.run("DELETE FROM long_answers WHERE id = :id", id=self.id)
        tx.run(
            f"""DELETE FROM long_answers WHERE member_id = :me AND id NOT IN (SELECT id FROM long_answers
                WHERE member_id = :me ORDER BY expires_at DESC LIMIT {MOST_KEPT_FOR_A_MEMBER - 1})"""
        )
        tx.insert(LongAnswer, **asdict(self), member_id=tx.caller.id, expires_at=tx.now + KEPT_SECONDS)


def as_text(value: Any) -> str:
    return to_json(value).decode()


def shorten(
    member_id: str, called: Operation, arguments: Json, answer: Json, most_bytes: int
) -> tuple[Json, Rest]:
    """Needs no transaction, so that a long answer holds no lock."""
    encoded = {name: to_json(value) for name, value in answer.items()}
    if called.writes:
        call, body = None, as_text({name: value for name, value in answer.items() if name != "leaseToken"})
    else:
        call = json.dumps([called.name, arguments])
        body = as_text({name: _fingerprint(field) for name, field in encoded.items()})
    rest = Rest(f"ans_{digest(f'{member_id} {most_bytes} {call} {body}')[:32]}", body, call, most_bytes)

    sizes = {name: len(field) for name, field in encoded.items()}
    fitted, cuts = shortening.fit(answer, sizes, most_bytes - NOTE_BYTES)
    named = sum(size <= NAMED_BYTES for size in accumulate(len(to_json(cut)) + 1 for cut in cuts))
    hint = "Call read_more with answerId, and a field's path and offset, for the rest."
    note = {"answerId": rest.id, "hint": hint, "count": len(cuts), "fields": cuts[:named]}
    lease = {name: fitted[name] for name in ("runId", "leaseToken") if name in fitted}
    return lease | {"truncated": note} | fitted, rest


def _fingerprint(field: bytes) -> str:
    return hashlib.sha256(field).hexdigest()[:16]


class ReadMore(Input):
    answer_id: Id
    path: str = Field("", max_length=500)
    offset: int = Field(0, ge=0)


class More(Output):
    next_offset: int | None
    text: str


@operation(Who.ANYONE, tool=True)
def read_more(tx: Tx, args: ReadMore) -> More:
    """Read the rest of a field in an answer that was marked truncated."""
    kept = tx.find(LongAnswer, args.answer_id)
    if kept is None or kept.member_id != tx.caller.id or kept.expires_at <= tx.now:
        raise not_found("answer", args.answer_id, "It is no longer kept. Make the first call again.")
    steps = [*filter(None, args.path.split("."))]
    value = json.loads(kept.body)
    if kept.call:
        value = _read_again(tx, kept.call, value, steps[:1] or [*value])
    try:
        for step in steps:
            value = value[int(step) if isinstance(value, list) else step]
    except (LookupError, TypeError, ValueError):
        raise invalid("path", "is not in that answer", "Pass a path such as task.description.") from None
    text = value if isinstance(value, str) else as_text(value)
    room = kept.most_bytes - NOTE_BYTES
    piece = text[args.offset : args.offset + room]
    while len(to_json(piece)) > room:  # A character may take several bytes.
        piece = piece[: len(piece) * 3 // 4]
    end = args.offset + len(piece)
    return More(text=piece, next_offset=end if end < len(text) else None)


def _read_again(tx: Tx, call: str, fingerprints: dict[str, str], wanted: list[str]) -> Json:
    """Those fields of the answer, unless they have changed: the rest of another text would pass for this one's."""
    name, arguments = json.loads(call)
    called = DECLARED[name]
    assert isinstance(called, Operation)
    result = called.rule(tx, parse(called.takes, arguments))
    answer = result.model_dump(mode="json", include={*map(to_snake, wanted)})
    for field, value in answer.items():
        if _fingerprint(to_json(value)) != fingerprints.get(field):
            raise Refusal("answer_changed", f"{field} has changed since that answer.", f"Call {name} again.")
    return answer
