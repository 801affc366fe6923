"""Reads a tool's arguments as a model means them, by the tool's schema.

Models fill the arguments that they do not use with null or an empty value, and some clients send every value as a
string. Whatever is still wrong afterwards is left for the operation to refuse.
"""

from typing import Any

from pydantic_core import from_json

from claimboard.board.basics.json_values import ValueCount

Schema = dict[str, Any]

JSON_TYPES = {"object": dict, "array": list, "integer": int, "number": int | float, "boolean": bool}
# By the type of a list's items, what may stand for a list of one. The operations take a lone string themselves.
LONE_ITEMS = {"object": dict, "string": int}
# For a list whose schema sets no limit. A longer one is passed on as it is, since walking it would stall other calls.
MOST_ITEMS_READ = 1000


def as_meant(schema: Schema, given: Any) -> Any:
    return _as_meant(schema, given, ValueCount())


def _as_meant(schema: Schema, given: Any, decoded: ValueCount) -> Any:
    value = _decoded(schema, given, decoded)
    if schema["type"] == "object" and isinstance(value, dict):
        return _without_unused(schema, value, decoded)
    if schema["type"] == "string" and type(value) is int:
        return str(value)
    if schema["type"] == "array" and type(value) is LONE_ITEMS.get(schema["items"]["type"]):
        value = [value]
    if _is_short_list(schema, value):
        return [_as_meant(schema["items"], item, decoded) for item in value]
    return value


def _decoded(schema: Schema, given: Any, decoded: ValueCount) -> Any:
    """A string is taken for JSON only where text is not wanted, and only if it holds what is."""
    if schema["type"] == "string" or not isinstance(given, str):
        return given
    if given.lstrip().startswith(("{", "[")):
        decoded.add(given)
    try:
        value = from_json(given.encode(), allow_inf_nan=False)
    except ValueError:
        return given
    return value if value is None or _is_wanted(schema, value) else given


def _is_wanted(schema: Schema, value: Any) -> bool:
    if schema["type"] == "array" and isinstance(value, dict):
        return bool(schema["items"]["type"] == "object")
    return isinstance(value, JSON_TYPES[schema["type"]])


def _without_unused(schema: Schema, given: dict[str, Any], decoded: ValueCount) -> dict[str, Any]:
    fields = dict(given)
    for name, field in schema["properties"].items():
        if name not in given:
            continue
        fields[name] = _as_meant(field, given[name], decoded)
        if name in schema.get("required", ()):
            continue
        if _is_short_list(field, fields[name]):
            fields[name] = [item for item in fields[name] if not _is_empty(item)]
        if _is_empty(fields[name]):
            del fields[name]
    return fields


def _is_short_list(schema: Schema, value: Any) -> bool:
    is_list = schema["type"] == "array" and isinstance(value, list)
    return is_list and len(value) <= schema.get("maxItems", MOST_ITEMS_READ)


def _is_empty(value: Any) -> bool:
    """Zero and false are values."""
    parts = value.values() if isinstance(value, dict) else [value]
    return all(not part.strip() if isinstance(part, str) else part in (None, []) for part in parts)
