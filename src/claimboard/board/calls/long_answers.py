"""Keeps an answer within what an MCP client accepts, and lets the agent read what was cut."""

import json
from typing import Any

from pydantic import Field
from pydantic_core import to_json

from claimboard.board.basics.refusals import invalid, not_found
from claimboard.board.basics.shapes import Id, Input, Output
from claimboard.board.calls.operations import operation
from claimboard.board.policy.roles import Who
from claimboard.board.storage.ids import new_id
from claimboard.board.storage.tables.records import LongAnswer
from claimboard.board.storage.transaction import Tx

MAX_ANSWER = 60_000
ROOM = MAX_ANSWER - 2000  # The rest is for the note on what was cut.
KEPT_SECONDS = 86_400
# Ids and tokens are shorter than this, so they are never cut.
SHORTEST_CUT = 100
MOST_FIELDS_NAMED = 20


def as_text(value: Any) -> str:
    return to_json(value).decode()


def shorten(tx: Tx, answer: dict[str, Any]) -> dict[str, Any]:
    """Cuts the longest texts, and then if need be the longest lists, until the answer fits."""
    whole = as_text({name: value for name, value in answer.items() if name != "leaseToken"})
    kept = tx.insert(
        LongAnswer, id=new_id("ans"), member_id=tx.caller.id, body=whole, expires_at=tx.now + KEPT_SECONDS
    )
    characters, items = ROOM, 200
    while True:
        cuts: list[dict[str, Any]] = []
        shortened: dict[str, Any] = _cut(answer, "", characters, items, cuts)
        if len(as_text(shortened)) <= ROOM or not items:
            break
        if characters > SHORTEST_CUT:
            characters = max(characters * 3 // 4, SHORTEST_CUT)
        else:
            items //= 2
    return shortened | {
        "truncated": {
            "answerId": kept.id,
            "fields": cuts[:MOST_FIELDS_NAMED],
            "count": len(cuts),
            "hint": "Call read_more with answerId, and a field's path and offset, for the rest.",
        }
    }


def _cut(value: Any, path: str, characters: int, items: int, cuts: list[dict[str, Any]]) -> Any:
    if isinstance(value, str) and len(value) > characters:
        cuts.append({"path": path[1:200], "offset": characters})
        return f"{value[:characters]}…[truncated]"
    if isinstance(value, list | dict) and path and len(value) > (items if isinstance(value, list) else 50):
        cuts.append({"path": path[1:200], "offset": 0})
        value = value[:items] if isinstance(value, list) else dict(list(value.items())[:50])
    if isinstance(value, list):
        return [_cut(item, f"{path}.{at}", characters, items, cuts) for at, item in enumerate(value)]
    if isinstance(value, dict):
        return {
            name[:SHORTEST_CUT]: _cut(item, f"{path}.{name}", characters, items, cuts)
            for name, item in value.items()
        }
    return value


class ReadMore(Input):
    answer_id: Id
    path: str = Field("", max_length=500)
    offset: int = Field(0, ge=0)


class More(Output):
    text: str
    next_offset: int | None


@operation(Who.ANYONE, tool=True)
def read_more(tx: Tx, args: ReadMore) -> More:
    """Read the rest of a field in an answer that was marked truncated."""
    kept = tx.find(LongAnswer, args.answer_id)
    if kept is None or kept.member_id != tx.caller.id or kept.expires_at <= tx.now:
        raise not_found("answer", args.answer_id, "Answers are kept for a day. Make the first call again.")
    value = json.loads(kept.body)
    try:
        for step in filter(None, args.path.split(".")):
            value = value[int(step) if isinstance(value, list) else step]
    except (LookupError, TypeError, ValueError):
        raise invalid("path", "is not in that answer", "Pass a path such as task.description.") from None
    text = value if isinstance(value, str) else as_text(value)
    piece = text[args.offset : args.offset + ROOM]
    while len(as_text(piece)) > ROOM:  # Escapes make JSON longer than the text that it holds.
        piece = piece[: len(piece) * 3 // 4]
    end = args.offset + len(piece)
    return More(text=piece, next_offset=end if end < len(text) else None)
