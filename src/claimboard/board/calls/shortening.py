"""Cuts an answer down to a number of bytes, and says where."""

from itertools import islice
from typing import Any

from pydantic_core import to_json

Json = dict[str, Any]

# Ids and tokens are shorter than this, so they are never cut.
SHORTEST_CUT = 100
MOST_ITEMS = 200
MOST_KEYS = 50


def fit(answer: Json, sizes: dict[str, int], room: int) -> tuple[Json, list[Json]]:
    """Each field gets an equal share of the room, and leaves what it does not need to the longer ones.

    So old comments cannot crowd out a description. Short fields come first, as some clients show only the start.
    """
    fitted: Json = {}
    cuts: list[Json] = []
    for name in sorted(answer, key=sizes.__getitem__):
        share = room // (len(answer) - len(fitted))
        fitted[name], own = (answer[name], []) if sizes[name] <= share else _within(answer[name], name, share)
        cuts += own
        room -= len(to_json({name: fitted[name]}))
    return fitted, cuts


def _within(value: Any, path: str, room: int) -> tuple[Any, list[Json]]:
    """Cuts the longest texts, and then if need be the longest lists."""
    characters, items = max(room, SHORTEST_CUT), MOST_ITEMS
    while True:
        cuts: list[Json] = []
        shortened = _cut(value, path, characters, items, cuts)
        size = len(to_json(shortened))
        if size <= room or not items:
            return shortened, cuts
        # In proportion to the excess, so that a few tries are enough.
        scale = min(max(room / size, 0.25), 0.9)
        if characters > SHORTEST_CUT:
            characters = max(int(characters * scale), SHORTEST_CUT)
        else:
            items = int(items * scale)


def _cut(value: Any, path: str, characters: int, items: int, cuts: list[Json]) -> Any:
    if isinstance(value, str) and len(value) > characters:
        cuts.append({"path": path, "offset": characters})
        return f"{value[:characters]}…[truncated]"
    if isinstance(value, list):
        if len(value) > items:
            cuts.append({"path": path, "offset": 0})
        return [_cut(item, f"{path}.{at}", characters, items, cuts) for at, item in enumerate(value[:items])]
    if isinstance(value, dict):
        kept = [name for name in islice(value, MOST_KEYS) if len(name) <= SHORTEST_CUT]
        if len(kept) < len(value):
            cuts.append({"path": path, "offset": 0})
        return {name: _cut(value[name], f"{path}.{name}", characters, items, cuts) for name in kept}
    return value
