"""Arguments at their limits and past them, from an operation's schema."""

import random
from collections.abc import Iterator
from functools import cache
from typing import Any

from claimboard.api.guard import MAX_BODY_BYTES
from claimboard.board.basics.json_values import MOST_VALUES

Schema = dict[str, Any]

# Free text. Other strings name something, and a longer one would only be refused.
PROSE = {"note", "question", "reason", "result", "task", "text", "description", "answer", "comment", "output"}
NEARLY_A_BODY = MAX_BODY_BYTES - 2**18
NEARLY_TOO_MANY = MOST_VALUES - 1000


def words(length: int) -> str:
    """Short words that all differ, which is the most work for the search index."""
    return " ".join(f"{random.getrandbits(24):06x}" for _ in range(length // 7 + 1))[:length]


def at_the_limits(schema: Schema, arguments: dict[str, Any], *, adding: bool) -> dict[str, Any]:
    """With the longest texts and the largest page. `adding` puts in those that the arguments leave out."""
    largest = dict(arguments)
    for name, field in _fields(schema):
        if name in PROSE and "maxLength" in field and (adding or name in arguments):
            largest[name] = words(field["maxLength"])
        elif name == "limit":
            largest[name] = field["maximum"]
    return largest


def past_the_limits(schema: Schema, arguments: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each is named, and must be refused. The largest that can reach a field's own check is among them."""
    yield "a body too large", arguments | {"more": "x" * MAX_BODY_BYTES}
    yield "a million values", arguments | {"more": [[]] * 1_000_000}
    yield "unknown fields", arguments | dict.fromkeys(map(str, range(NEARLY_TOO_MANY)), 0)
    for name, field in _fields(schema):
        for value in _too_much(field):
            yield name, arguments | {name: value}


def _too_much(field: Schema) -> Iterator[Any]:
    if "maxLength" in field:
        yield "x" * (field["maxLength"] + 1)
    if "maximum" in field:
        yield field["maximum"] + 1
    if "maxItems" in field:
        yield ["x"] * (field["maxItems"] + 1)
    if field.get("type") == "string":
        yield _huge_text()
    if field.get("type") == "array":
        yield [{"a": 0}] * (NEARLY_TOO_MANY // 2)
        yield from ([item] for item in _too_much(field["items"]))
    for name, part in _fields(field):
        if "maxLength" in part:
            yield from ({name: value} for value in _too_much(part))


@cache
def _huge_text() -> str:
    return words(NEARLY_A_BODY)


def _fields(schema: Schema) -> Iterator[tuple[str, Schema]]:
    """A field that may be null is given as its other type."""
    for name, field in schema.get("properties", {}).items():
        yield name, field.get("anyOf", [field])[0]
