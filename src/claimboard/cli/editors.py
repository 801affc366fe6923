"""Where Claude Code, Codex and Cursor keep their servers. Everything else in those files stays as it is."""

import json
import os
import re
import shlex
import sys
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from claimboard.cli.files import write_private
from claimboard.cli.refusals import Refused, refusal

SERVER_NAME = "claimboard"
HOOK_MODULE = "claimboard.cli.hooks"
# How the command of a hook ends, whichever release or Python installed it.
OUR_HOOK = re.compile(r" -E -P -m [\w.]*cli\.hooks$")
HOOK_OPTIONS: dict[str, dict[str, Any]] = {
    "PostToolUse": {"timeout": 15},
    "PostToolUseFailure": {"timeout": 15},
    "SessionStart": {"timeout": 15},
    "Stop": {"asyncRewake": True, "timeout": 3 * 86_400},
}
# For each editor: the table of its servers, and a server's table of headers.
TABLES = {
    "claude": ("mcpServers", "headers"),
    "cursor": ("mcpServers", "headers"),
    "codex": ("mcp_servers", "http_headers"),
}
# Otherwise Codex asks before complete_task, which reaches outside the board, and `codex exec` cancels that call.
CODEX_APPROVAL = {"default_tools_approval_mode": "approve"}
Table = MutableMapping[str, Any]
# One of this server's TOML tables, up to the comments that lead the next table.
OWN_TOML_TABLE = re.compile(
    rf"(?m)^\[mcp_servers\.{SERVER_NAME}[.\]].*(?:(?:\n[ \t]*(?:#.*)?)*\n[^\[#\n].*)*\n*"
)


def _home(variable: str, usual: str) -> Path:
    return Path(os.environ.get(variable) or Path.home() / usual)


def servers_file(editor: str) -> Path:
    return {
        "claude": _home("CLAUDE_CONFIG_DIR", "") / ".claude.json",
        "cursor": Path.home() / ".cursor/mcp.json",
        "codex": _home("CODEX_HOME", ".codex") / "config.toml",
    }[editor]


def hooks_file() -> Path:
    return _home("CLAUDE_CONFIG_DIR", ".claude") / "settings.json"


def _text(file: Path) -> str:
    return file.read_text(encoding="utf-8-sig") if file.exists() else ""


def read(file: Path) -> Table:
    import tomllib  # Not at the top: every hook imports this module, and few read a file.

    try:
        text = _text(file)
        document = tomllib.loads(text) if file.suffix == ".toml" else json.loads(text.strip() or "{}")
    except ValueError as error:
        raise _unreadable(file, str(error)) from None
    if not isinstance(document, dict):
        raise _unreadable(file, "it is not an object")
    return document


@contextmanager
def _editing(file: Path, name: str) -> Iterator[Table]:
    """One table of a file, which is written back if that changed."""
    document = read(file)
    table = document.setdefault(name, {})
    before = repr(table)
    try:
        yield table
    except (AttributeError, TypeError):
        raise _unreadable(file, f"{name} has an unexpected shape") from None
    if repr(table) != before:
        if not table:
            del document[name]
        if file.suffix == ".toml":
            text = _as_toml(file, document, name)
        else:
            text = json.dumps(document, indent=2, ensure_ascii=False) + "\n"
        write_private(file, text.encode(errors="backslashreplace").decode())


def _as_toml(file: Path, document: Table, name: str) -> str:
    """The file's text with this server's entry changed. Only a text that reads back as `document` will do."""
    import tomllib

    for text in _toml_drafts(_text(file), name, document.get(name, {}).get(SERVER_NAME)):
        with suppress(ValueError):
            if {name: {}, **tomllib.loads(text)} == {name: {}, **document}:
                return text
    hint = f"It was left as it is. Give each server a [{name}.NAME] table of its own, and try again."
    raise refusal("file_error", f"Cannot change {file} without changing your other settings.", hint)


def _toml_drafts(text: str, name: str, entry: Table | None) -> Iterator[str]:
    """tomlkit comes second, for inline tables: it misplaces keys in tables that are dotted or split."""
    import tomlkit

    own = tomlkit.dumps({name: {SERVER_NAME: entry}}) if entry else ""
    yield f"{OWN_TOML_TABLE.sub('', text).rstrip()}\n\n{own}".strip("\n") + "\n"
    document = tomlkit.parse(text)
    servers = document.setdefault(name, {})
    servers.pop(SERVER_NAME, None)
    yield f"{tomlkit.dumps(document)}\n{own}"
    servers[SERVER_NAME] = entry or {}
    yield tomlkit.dumps(document)


def _unreadable(file: Path, why: str) -> Refused:
    hint = "It was left as it is. Mend it (JSON allows no comments or trailing commas), and try again."
    return refusal("file_error", f"Cannot read {file}: {why}.", hint)


def stored_server(editor: str) -> tuple[str, str]:
    """The address and the token that `connect` stored. Each is empty if it is not there."""
    servers, headers = TABLES[editor]
    with _editing(servers_file(editor), servers) as table:
        entry = table.get(SERVER_NAME, {})
        bearer = entry.get(headers, {}).get("Authorization", "")
    return str(entry.get("url", "")).removesuffix("/api/mcp"), str(bearer).removeprefix("Bearer ")


def set_server(editor: str, url: str, token: str | None) -> None:
    """With no token, the editor signs in by itself. The entry's other options stay."""
    name, headers = TABLES[editor]
    with _editing(servers_file(editor), name) as servers:
        entry = servers.setdefault(SERVER_NAME, {})
        if entry.get("url") != f"{url}/api/mcp":
            entry.clear()  # Its secrets were for another server.
        entry.update({"type": "http"} if editor == "claude" else {}, url=f"{url}/api/mcp")
        if editor == "codex":
            entry.update(CODEX_APPROVAL | entry)
        entry.pop("bearer_token_env_var", None)
        entry.get(headers, {}).pop("Authorization", None)
        if token:
            entry.setdefault(headers, {})["Authorization"] = f"Bearer {token}"


def remove_server(editor: str) -> None:
    with _editing(servers_file(editor), TABLES[editor][0]) as servers:
        servers.pop(SERVER_NAME, None)


def set_hooks(*, wanted: bool) -> None:
    # -E and -P, so that a project's own `claimboard` folder is never run in place of this one.
    command = "exec " + shlex.join([sys.executable, "-E", "-P", "-m", HOOK_MODULE])
    with _editing(hooks_file(), "hooks") as events:
        for event, options in HOOK_OPTIONS.items():
            groups = [group for group in events.get(event, []) if _keeps_others(group)]
            if wanted:
                groups.append({"hooks": [{"type": "command", "command": command, **options}]})
            if groups:
                events[event] = groups
            else:
                events.pop(event, None)


def _keeps_others(group: Table) -> bool:
    """Takes this program's hooks out of a group, and says whether it is still of use."""
    hooks = group.get("hooks", [])
    others = [hook for hook in hooks if not OUR_HOOK.search(hook.get("command", ""))]
    if others == hooks:
        return True
    group["hooks"] = others
    return bool(others)
