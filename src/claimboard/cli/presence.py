"""Who is behind this command. A stored login is within reach of every program that its owner runs, agents too."""

import os
import sys
from contextlib import suppress
from functools import cached_property
from typing import Any

from claimboard.cli.client import Client
from claimboard.cli.refusals import Refused, refusal

KEEPER = "claimboard.cli.runner.keeper"
# These agents give their commands a terminal, and say so.
SET_BY_AGENTS = ("CODEX_THREAD_ID", "CURSOR_AGENT", "GEMINI_CLI")
# What decides nothing. An operation that is not named here needs a person, so a new one is safe from the start.
READING = ("get_", "list_")
ROUTINE = {
    *("whoami", "search", "read_more", "agent_list", "create_tasks", "import_tasks"),
    *("start_task", "report_progress", "request_input", "complete_task", "release_task"),
    *("send_message", "agent_inbox", "agent_thread", "mark_summary_read"),
}
ROUTINE_EDITS = {
    "id",
    "idempotencyKey",
    "comment",
    "title",
    "description",
    "priority",
    "labels",
    "project",
    "dueAt",
}


def is_inside_a_turn() -> bool:
    """A command can unset its variables, but it is still below its keeper."""
    import psutil

    for ancestor in psutil.Process().parents():
        with suppress(psutil.Error):
            if KEEPER in ancestor.cmdline():
                return True
    return "CLAIMBOARD_MESSAGE_KIND" in os.environ


def is_at_a_terminal() -> bool:
    """A person may well pipe a text in, or the output on."""
    on_terminal = any(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))
    return on_terminal and not any(name in os.environ for name in SET_BY_AGENTS)


def is_routine(operation: str, arguments: dict[str, Any]) -> bool:
    if operation == "update_task":
        return arguments.keys() <= ROUTINE_EDITS
    return operation in ROUTINE or operation.startswith(READING)


def needs_a_person(operation: str) -> Refused:
    return refusal(
        "forbidden",
        f"With a stored login, this call of {operation} needs a person at a terminal.",
        "An agent leaves this to a person. A person's script passes a token of its own in CLAIMBOARD_TOKEN.",
    )


class Unattended(Client):
    """A stored login with nobody at a terminal."""

    def call(self, operation: str, /, **arguments: Any) -> Any:
        if not is_routine(operation, arguments) and self._is_a_persons:
            raise needs_a_person(operation)
        return super().call(operation, **arguments)

    @cached_property
    def _is_a_persons(self) -> bool:
        return bool(self.call("whoami")["kind"] == "person")
