"""A tool call in the Agent Client Protocol: how it is shown, and whether a person must allow it."""

import difflib
import os
import re
from pathlib import Path

from claimboard.cli.editors import SERVER_NAME
from claimboard.cli.prose import Json, joined
from claimboard.cli.runner.presets.sitting import Setting, call_of

CLAUDES_NAME_FOR_A_TOOL = re.compile(rf"mcp__{SERVER_NAME}__\w+")


def in_full(call: Json) -> str:
    """All that the agent tells of it. The title alone may be only the agent's summary."""
    kind, title = call.get("kind", "other").capitalize(), call.get("title", "")
    paths = [location["path"] for location in call.get("locations", [])]
    return (
        joined(
            title if kind == "Other" else f"{kind}: {title}",
            call.get("rawInput") and call_of(call.get("name", "Input"), call["rawInput"]),
            (paths and f"Files: {', '.join(paths)}") or None,
            content_of(call),
        )
        or "An action that the agent does not describe"
    )


def content_of(call: Json) -> str:
    return joined(*map(_as_text, call.get("content", [])), by="\n")


def _as_text(content: Json) -> str:
    if content["type"] != "diff":
        return str(content.get("content", {}).get("text", ""))
    old, new = _lines(content.get("oldText")), _lines(content["newText"])
    return "\n".join(difflib.unified_diff(old, new, content["path"], content["path"], lineterm=""))


def _lines(text: str | None) -> list[str]:
    return text.split("\n") if text else []


def needs_no_person(call: Json, setting: Setting) -> bool:
    """As for the other presets: Claimboard's tools, and in a working tree its files and `verify`."""
    if call.get("kind") == "execute":
        given = call.get("rawInput", {"command": call.get("title")})
        return isinstance(given, dict) and given.get("command") in setting.verify_commands
    if _is_a_tool_of_the_board(call):
        return True
    paths = [
        each["path"] for each in (*call.get("locations", []), *call.get("content", [])) if "path" in each
    ]
    is_on_files = setting.is_in_a_tree and call.get("kind") in ("read", "search", "edit")
    return bool(is_on_files and paths) and all(_is_within(path, setting.folder) for path in paths)


def _is_a_tool_of_the_board(call: Json) -> bool:
    """Only by what the program itself fills in, since a model can word a title as it likes."""
    match call:
        case {"_meta": {"gemini-cli": {"mcp": {"server_name": server}}}}:
            return bool(server == SERVER_NAME)
        case {"name": str(name)} | {"_meta": {"claudeCode": {"toolName": str(name)}}}:
            return bool(CLAUDES_NAME_FOR_A_TOOL.fullmatch(name))
    return False


def _is_within(path: str, tree: Path) -> bool:
    """Not in `.git`, nor in the settings by which a program could be given more."""
    root = Path(os.path.realpath(tree))
    real = Path(os.path.realpath(root / path))
    guarded = {".git", ".gemini", ".claude", ".codex"}
    return real.is_relative_to(root) and not guarded & {part.lower() for part in real.relative_to(root).parts}
