"""Claude Code and Codex, headless, with this server's tools, and in a working tree leave to edit it and verify."""

import hashlib
import json
import re
from collections.abc import Sequence

from claimboard.cli.editors import CODEX_APPROVAL, SERVER_NAME, servers_file
from claimboard.cli.files import write_private
from claimboard.cli.prose import Json, joined
from claimboard.cli.runner import prompts

HOW_TURNS_WORK = (
    "You are an agent on Claimboard, and a runner started you for one turn. Nobody reads along. The runner "
    "heartbeats, replies and acknowledges for you. To delegate, call agent_trigger and end your turn: the result "
    "comes in a later one. Pass deferReply if you need it for your own answer."
)
# The last line that each program prints at a plan's limit, or a 429. Both then exit with 1, as for any error.
AT_A_LIMIT = re.compile(r"(ERROR: )?You.ve hit your .*limit|(API Error|ERROR): .*(\(429\)|last status: 429)")


def is_at_a_limit(*streams: str) -> bool:
    return any(AT_A_LIMIT.match(text.rpartition("\n")[2]) for text in streams)


def command(preset: str, url: str, extra: Sequence[str]) -> list[str]:
    """The token is read from the environment, so no list of processes shows it."""
    address = f"{url}/api/mcp"
    if preset == "codex":
        return ["codex", "exec", "--profile", _codex_profile(address), *extra]
    entry = {"type": "http", "url": address, "headers": {"Authorization": "Bearer ${CLAIMBOARD_TOKEN}"}}
    return [
        *("claude", "--print", "--mcp-config", json.dumps({"mcpServers": {SERVER_NAME: entry}})),
        *("--strict-mcp-config", "--allowedTools", f"mcp__{SERVER_NAME}__*", "--permission-mode", "dontAsk"),
        *extra,
    ]


def in_a_tree(preset: str, command: Sequence[str], verify: str | None) -> list[str]:
    """The user's own flags come later, and so prevail."""
    if preset == "codex":
        return [*command[:2], "--config", 'sandbox_mode="workspace-write"', *command[2:]]
    # Claude Code wants leave for each command in a line. Without a terminal, what it would ask about is refused.
    lines = [verify.strip(), *map(str.strip, re.split(r"&&|\|\||[;|\n]", verify))] if verify else []
    escaped = [re.sub(r"([\\()])", r"\\\1", line) for line in dict.fromkeys(lines) if line]
    rules = [f"Bash({line}{more})" for line in escaped for more in ("", " *")]
    mode = command.index("--permission-mode")
    settings = "--settings", json.dumps({"permissions": {"allow": rules}})
    return [*command[:mode], *settings, "--permission-mode", "acceptEdits", *command[mode + 2 :]]


def _codex_profile(address: str) -> str:
    """A profile lies over the user's settings. It turns off the entry in which `connect` put a lasting token."""
    import tomlkit

    name = f"{SERVER_NAME}-{hashlib.sha256(address.encode()).hexdigest()[:8]}"
    turn = {"url": address, "bearer_token_env_var": "CLAIMBOARD_TOKEN", "required": True} | CODEX_APPROVAL
    servers = {SERVER_NAME: {"url": address, "enabled": False}, f"{SERVER_NAME}_turn": turn}
    write_private(
        servers_file("codex").with_name(f"{name}.config.toml"), tomlkit.dumps({"mcp_servers": servers})
    )
    return name


def prompt(turn: Json) -> str:
    """Opens with the runner's words, so that a message can never be taken for a slash command."""
    if claim := turn["claim"]:
        what = (
            f"The task below is already claimed for you: runId {claim['runId']}, leaseToken {claim['leaseToken']}. "
            "End by calling complete_task if it is done, release_task if you cannot do it, or request_input for "
            "a decision that is a person's. If you call none of them, a person has to review your last message."
        )
    elif turn["kind"] == "request":
        what = f"{turn['messages'][0]['fromName']} sent the request below. Your last message is the reply."
    elif turn["request"]:
        what = (
            "The results that you waited for are below. Your last message is the reply to the open request."
        )
    else:
        what = "Below is the result of something that you delegated. Your last message goes to nobody."
    return joined(HOW_TURNS_WORK, what, _about_the_tree(turn.get("tree")), prompts.as_text(turn))


def _about_the_tree(tree: Json | None) -> str | None:
    if not tree:
        return None
    return joined(
        "You are in a working tree of your own. The runner commits and pushes all that you leave in it, so you "
        "need do neither, and should stay on its branch.",
        tree["verify"] and f"A change must pass this command, which you may run: {tree['verify']}",
        by=" ",
    )
