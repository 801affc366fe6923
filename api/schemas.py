"""JSON Schemas in the plain shape that every MCP client accepts: no $ref, no anyOf, and nothing idle."""

from typing import Any

from pydantic import BaseModel

# The server checks every limit anyway, and names the one that a call breaks.
KEPT_FOR_TOOLS = {"type", "properties", "items", "required", "enum", "description", "maxItems"}


def self_contained(model: type[BaseModel]) -> dict[str, Any]:
    """The model's whole schema, with each reference replaced by what it refers to."""
    schema = model.model_json_schema()
    definitions = schema.pop("$defs", {})

    def inline(node: Any) -> Any:
        if isinstance(node, list):
            return [inline(item) for item in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            return inline(definitions[node["$ref"].rpartition("/")[2]])
        if "const" in node:  # Fewer clients know it than an enum.
            node["enum"] = [node.pop("const")]
        return {name: inline(value) for name, value in node.items()}

    inlined: dict[str, Any] = inline(schema)
    inlined.pop("description", None)
    return inlined


def without_null(node: dict[str, Any]) -> dict[str, Any]:
    """Leaving a field out means the same as null, so an optional field needs only its own type."""
    choices = [choice for choice in node.get("anyOf", ()) if choice.get("type") != "null"]
    return {name: value for name, value in node.items() if name != "anyOf"} | (choices[0] if choices else {})


def for_tool(model: type[BaseModel]) -> dict[str, Any]:
    return _plain(self_contained(model)) | {"additionalProperties": False}


def _plain(node: dict[str, Any]) -> dict[str, Any]:
    plain = {name: value for name, value in without_null(node).items() if name in KEPT_FOR_TOOLS}
    if "properties" in plain:
        plain["properties"] = {name: _plain(field) for name, field in plain["properties"].items()}
    if "items" in plain:
        plain["items"] = _plain(plain["items"])
    return plain
