"""Codex: `codex exec`, its stream of JSON, and its own record of the conversation for what that stream lacks."""

import hashlib
import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from claimboard.cli.editors import CODEX_APPROVAL, SERVER_NAME, servers_file
from claimboard.cli.files import write_private
from claimboard.cli.prose import Json, joined
from claimboard.cli.runner.presets import briefing, hook, hook_server, verify_leave
from claimboard.cli.runner.presets.meter import Usage
from claimboard.cli.runner.presets.records import Record
from claimboard.cli.runner.presets.sitting import Sitting, call_of, option, text_of

# A login shell would take PATH from /etc/profile, and lose the tree's environment and the person's tools.
IN_A_TREE = ['sandbox_mode="workspace-write"', "allow_login_shell=false"]
# In this machine's zone, and with a date unless that is today's.
RESET = re.compile(r"(?i)try again at (.{0,20}\d:\d\d [AP]M)")


def flags(url: str, extra: Sequence[str]) -> list[str]:
    return ["exec", "--profile", _write_profile(f"{url}/api/mcp"), *extra]


def _write_profile(address: str) -> str:
    """A profile lies over the user's settings. It turns off the entry in which `connect` put a lasting token."""
    import tomlkit

    name = f"{SERVER_NAME}-{hashlib.sha256(address.encode()).hexdigest()[:8]}"
    turn = {"url": address, "bearer_token_env_var": "CLAIMBOARD_TOKEN", "required": True} | CODEX_APPROVAL
    servers = {SERVER_NAME: {"url": address, "enabled": False}, f"{SERVER_NAME}_turn": turn}
    write_private(
        servers_file("codex").with_name(f"{name}.config.toml"), tomlkit.dumps({"mcp_servers": servers})
    )
    return name


def drive(sitting: Sitting) -> None:
    """The user's own flags come later, and so prevail."""
    setting, resumed = sitting.setting, sitting.conversation.id
    settings = _asking() + (IN_A_TREE if setting.is_in_a_tree else [])
    options = [*(word for each in settings for word in ("--config", each))]
    options += verify_leave.codex_options(setting.environment) if setting.verify_commands else []
    options += setting.command[2:]
    options += [] if "--json" in options else ["--json"]
    if resumed:  # Which would otherwise work in the folder where it began, by now another turn's tree.
        options += [] if option(options, "--cd", "-C") else ["--cd", str(setting.folder)]
        options += ["resume", resumed, "-"]
    reader = Reader(sitting)
    with hook_server.answering(sitting) as variables:
        prompt = briefing.prompt(setting.turn, resumed=bool(resumed))
        sitting.run([*setting.command[:2], *options], prompt, reader.read, **variables)
    reader.read_record()


def _asking() -> list[str]:
    """Settings by which Codex asks through the hook. It runs only a hook whose fingerprint it is given."""
    identity = {"event_name": "permission_request", "hooks": [hook.HANDLER | {"async": False}]}
    canonical = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    trust = f'{{trusted_hash="sha256:{hashlib.sha256(canonical.encode()).hexdigest()}"}}'
    handler = ",".join(
        f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in hook.HANDLER.items()
    )
    return [
        'approval_policy="on-request"',
        f"hooks.PermissionRequest=[{{hooks=[{{{handler}}}]}}]",
        f'hooks.state={{"/<session-flags>/config.toml:permission_request:0:0"={trust}}}',
    ]


class Reader:
    def __init__(self, sitting: Sitting) -> None:
        self._sitting = sitting
        self._before = sitting.conversation.totals.get("", Usage())
        self._model = option(sitting.setting.command, "--model", "-m") or ""
        self._started: set[str] = set()
        self._record = Record(self._find_record)
        self._record.read_on(lambda _: None)

    def read(self, said: Json) -> None:
        sitting = self._sitting
        if said.get("type") != "error":  # Which it reports at each new try while a model hangs.
            sitting.process.hear()
        self.read_record()
        match said.get("type"):
            case "thread.started":
                if said["thread_id"] != sitting.conversation.id:
                    self._before, self._record = Usage(), Record(self._find_record)
                sitting.conversation.id = str(said["thread_id"])
            case "item.started" | "item.completed":
                self._read_item(said["item"], is_complete=said["type"] == "item.completed")
            case "turn.completed":
                self._count(said["usage"])
            case "error":
                sitting.event("errors", said["message"])
            case "turn.failed":
                sitting.error = str(said["error"]["message"])
                sitting.resets_at = _reset_in(sitting.error)

    def _read_item(self, item: Json, *, is_complete: bool) -> None:
        event = self._sitting.event
        if (call := _call(item)) and item["id"] not in self._started:
            self._started.add(item["id"])
            event("tool", call)
        match item["type"] if is_complete else None:
            case "agent_message":
                event("message", item["text"])
            case "reasoning":
                event("thinking", item["text"])
            case "error":
                event("errors", item["message"])
            case "command_execution":
                code = item.get("exit_code")
                ending = f"It exited with {code}." if code else "It did not run." if code is None else None
                event("result", joined(item.get("aggregated_output", "").rstrip(), ending, by="\n"))
            case "mcp_tool_call":
                failure = (item.get("error") or {}).get("message")
                event("result", failure or text_of((item.get("result") or {}).get("content")))

    def read_record(self) -> None:
        """The stream never names the model, and counts tokens only at the end of a turn that did not fail."""
        self._record.read_on(self._read_entry)

    def _read_entry(self, entry: Json) -> None:
        if entry["type"] == "turn_context" and not self._sitting.setting.meter.reports():
            self._model = str(entry["payload"]["model"])
        elif entry["payload"]["type"] == "token_count":
            self._count(entry["payload"]["info"]["total_token_usage"])

    def _find_record(self) -> Path | None:
        id = self._sitting.conversation.id
        folder = servers_file("codex").with_name("sessions")
        for day in sorted(folder.glob("*/*/*"), reverse=True) if re.fullmatch(r"[\w-]+", id) else []:
            if found := next(day.glob(f"rollout-*-{id}.jsonl"), None):
                return found
        return None

    def _count(self, usage: Json) -> None:
        """The figures run on through a resumed conversation."""
        total = Usage(
            int(usage["input_tokens"]), int(usage["output_tokens"]), int(usage.get("cached_input_tokens", 0))
        )
        self._sitting.conversation.totals[""] = total
        self._sitting.setting.meter.used[self._model] = total.since(self._before)


def _call(item: Json) -> str | None:
    match item["type"]:
        case "command_execution":
            return f"Shell: {item['command']}"
        case "mcp_tool_call":
            return call_of(f"{item['server']}.{item['tool']}", item.get("arguments"))
        case "file_change":
            return "Edit: " + ", ".join(change["path"] for change in item["changes"])
        case "web_search":
            return f"Search: {item.get('query')}"
        case "todo_list":
            return joined("Plan", *(step["text"] for step in item["items"]), by="\n")
    return None


def _reset_in(words: str) -> float | None:
    """The end of the minute that it names."""
    from dateutil import parser

    if found := RESET.search(words):
        with suppress(ValueError):
            reset = parser.parse(found[1])  # With no date, today's.
            return reset.timestamp() + 60
    return None
