"""What Claude Code and Codex must be told so that a real project's `verify` works in their turn."""

import re
import shlex
from collections.abc import Mapping
from pathlib import Path

# Under the home folder. Build tools write there even when they have nothing to fetch.
CACHES = (
    ".cache",
    "Library/Caches",
    ".npm",
    ".cargo/registry",
    ".cargo/git",
    "go/pkg",
    ".gradle",
    ".m2/repository",
)
NAME_A_CACHE = ("XDG_CACHE_HOME", "UV_CACHE_DIR", "GOCACHE", "GOMODCACHE")
# How long Claude Code lets a command run, which a test suite may well pass.
CLAUDE_SECONDS = {"BASH_DEFAULT_TIMEOUT_MS": 120, "BASH_MAX_TIMEOUT_MS": 600}


def as_typed(verify: str) -> str:
    """No rule makes Claude Code run a line that substitutes a command, unless that is in quotes."""
    substitutes = re.search(r"`|[$<]\((?!\()", verify)
    return shlex.join(["sh", "-c", verify.strip()]) if substitutes else verify


def claude_rules(line: str) -> list[str]:
    """The line, also with more arguments. A pattern has escapes of its own, inside those of a rule."""
    pattern = re.sub(r"([\\*])", r"\\\1", line)
    exact = pattern if re.search(r"(?<!\\)\*", line) else line
    return ["Bash(" + re.sub(r"([\\()])", r"\\\1", each) + ")" for each in (exact, f"{pattern} *")]


def claude_limits(timeout: float, environment: Mapping[str, str]) -> dict[str, str]:
    unset = {name: usual for name, usual in CLAUDE_SECONDS.items() if name not in environment}
    return {name: str(round(1000 * max(usual, timeout))) for name, usual in unset.items()}


def codex_options(environment: Mapping[str, str]) -> list[str]:
    """Only the person's own rules can exempt one command from its sandbox. With no network, no test can listen."""
    named = [environment.get(name) for name in NAME_A_CACHE]
    caches = [Path.home() / each for each in dict.fromkeys([*CACHES, *named]) if each]
    writable = [word for cache in caches if cache.is_dir() for word in ("--add-dir", str(cache))]
    return ["--config", "sandbox_workspace_write.network_access=true", *writable]
