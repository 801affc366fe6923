"""Writes docs/reference.md from the operations' declarations: `make docs`."""

import json
from collections.abc import Iterator
from typing import Any

from claimboard.api.schemas import self_contained, without_null
from claimboard.board.calls.operations import Operation
from claimboard.board.catalog import OPERATIONS

INTRODUCTION = """\
# Reference

<!-- Written by `make docs` from the operations' declarations. -->

Each operation is `POST /api/v1/<name>` with a JSON body. Those that only read also take `GET`, and the tools are also
served over MCP. Every write takes an optional `idempotencyKey`. [Calling the API](api.md) has what all calls have in
common, and `/openapi.json` has each result in full.
"""
LIMITS = {
    "maxLength": "up to {:,} characters",
    "maxItems": "up to {:,}",
    "minimum": "from {:,.0f}",
    "maximum": "to {:,.0f}",
}


def reference() -> str:
    groups: dict[str, list[Operation]] = {}
    for operation in sorted(
        OPERATIONS.values(), key=lambda operation: (not operation.is_tool, operation.who)
    ):
        heading = "Tools: MCP and REST" if operation.is_tool else f"REST only, for {operation.who}"
        groups.setdefault(heading, []).append(operation)
    parts = [INTRODUCTION]
    for heading, operations in groups.items():
        index = ", ".join(f"[{operation.name}](#{operation.name})" for operation in operations)
        parts += [f"## {heading}\n\n{index}\n", *map(_entry, operations)]
    return "\n".join(parts)


def _entry(operation: Operation) -> str:
    rows = "".join(_rows(self_contained(operation.takes), ""))
    table = f"| Argument | Type | Notes |\n|---|---|---|\n{rows}\n" if rows else ""
    gives = ", ".join(f"`{field.alias}`" for field in operation.gives.model_fields.values())
    verb = "Gives" if operation.writes else "Only reads. Gives"
    return f"### {operation.name}\n\n{operation.description}\n\n{table}{verb} {gives}.\n"


def _rows(schema: dict[str, Any], prefix: str) -> Iterator[str]:
    for name, nullable in schema.get("properties", {}).items():
        if name == "idempotencyKey":
            continue
        field = without_null(nullable)
        item = field.get("items")
        notes = [
            "required" if name in schema.get("required", ()) else "",
            " ".join(text.format(field[limit]) for limit, text in LIMITS.items() if limit in field),
            f"default `{json.dumps(field['default'])}`" if field.get("default") else "",
            field.get("description", "") if "properties" not in field else "",
        ]
        if item:
            kind = f"list of {_choices(item) or item.get('type', 'any') + 's'}"
        else:
            kind = _choices(field) or field.get("type", "any")
        yield f"| `{prefix}{name}` | {kind} | {'; '.join(filter(None, notes))} |\n"
        yield from _rows(item or field, f"{prefix}{name}{'[]' if item else ''}.")


def _choices(field: dict[str, Any]) -> str:
    return " or ".join(f"`{choice}`" for choice in field.get("enum", ()))


if __name__ == "__main__":
    print(reference(), end="")
