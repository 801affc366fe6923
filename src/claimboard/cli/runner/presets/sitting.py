"""One start of a model's program: what its driver is given, and what every program's reports are read into."""

import json
import re
import socket
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from claimboard.cli.prose import Json, joined
from claimboard.cli.runner.journal import Journal, Kind
from claimboard.cli.runner.presets.conversations import Conversation
from claimboard.cli.runner.presets.meter import Meter
from claimboard.cli.runner.presets.permissions import Permissions, Verdict
from claimboard.cli.runner.presets.verify_leave import as_typed
from claimboard.cli.runner.process import Process, Where

DISMISSED = "dismissed"  # The reason to stop an agent that has answered, and does not exit by itself.
LONGEST_EVENT = 64 * 2**20
LONGEST_PLAIN_OUTPUT = 2**20
# The arguments that say most about a call, in the programs' own tools and in Claimboard's.
TELLING = ("command", "file_path", "path", "pattern", "url", "query", "description", "question", "id")


@dataclass(frozen=True)
class Setting:
    """What is the same in each start of one turn's program."""

    command: Sequence[str]
    environment: dict[str, str]
    where: Where
    timeout: float
    stall: float
    turn: Json  # With `tree`, in a working tree.
    journal: Journal
    meter: Meter
    permissions: Permissions

    @property
    def folder(self) -> Path:
        return self.where.folder or Path.cwd()

    @property
    def is_in_a_tree(self) -> bool:
        return "tree" in self.turn

    @property
    def verify_commands(self) -> list[str]:
        """The line in `verify`, and each command in it, since programs want leave for those one by one."""
        verify = self.is_in_a_tree and self.turn["tree"]["verify"]
        lines = [verify, as_typed(verify), *re.split(r"&&|\|\||[;|\n]", verify)] if verify else []
        return list(dict.fromkeys(filter(None, map(str.strip, lines))))


@dataclass
class Sitting:
    setting: Setting
    process: Process
    conversation: Conversation  # With an id, it is to be resumed. The driver keeps it up to date.
    exit_code: int = 0
    is_resumed: bool = False
    has_begun: bool = False  # The model has said or done something.
    last_message: str = ""
    error: str | None = None  # The program's own word that it failed.
    is_at_a_limit: bool = False
    resets_at: float | None = None
    has_spent_its_budget: bool = False
    plain_output: bytearray = field(default_factory=bytearray)  # What it printed that was not an event.
    _unread: bytearray = field(default_factory=bytearray)

    def event(self, kind: Kind, text: str) -> None:
        """The one kind of event, whatever the program."""
        self.has_begun |= kind in ("message", "thinking", "tool")
        if kind == "message" and text.strip():
            self.last_message = text
        self.setting.journal.add(kind, text)

    def last_words(self) -> bytes:
        """These stand for its output."""
        return joined(self.last_message, self.error).encode(errors="replace") or bytes(self.plain_output)

    def start_afresh(self) -> None:
        self.conversation.id, self.conversation.totals, self.is_resumed = "", {}, False
        self.event("note", "The earlier conversation cannot be resumed, so the model starts afresh.")

    def ask(self, action: str, *, passes_on_words: bool) -> Verdict:
        return self.setting.permissions.ask(
            action, self.process.wait_for_a_person, passes_on_words=passes_on_words
        )

    def run(
        self,
        command: Sequence[str],
        given: str | socket.socket,
        read: Callable[[Json], None],
        **variables: str,
    ) -> None:
        """Runs the program under its keeper, and has each line of JSON read as it comes."""
        setting = self.setting
        self.process.output_watchers.append(lambda chunk: self._take(chunk, read))
        self.exit_code = self.process.run(
            command, given, setting.environment | variables, setting.timeout, setting.where, setting.stall
        )

    def _take(self, chunk: bytes, read: Callable[[Json], None]) -> None:
        self._unread += chunk
        if chunk and b"\n" not in chunk and len(self._unread) < LONGEST_EVENT:
            return
        *lines, self._unread = self._unread.split(b"\n")
        if not chunk or len(self._unread) >= LONGEST_EVENT:
            lines, self._unread = [*lines, self._unread], bytearray()
        for line in filter(None, lines):
            self._read_line(bytes(line), read)

    def _read_line(self, line: bytes, read: Callable[[Json], None]) -> None:
        try:
            said = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            said = None
        if not isinstance(said, dict):
            self.process.hear()
            self.setting.journal.write("output", line + b"\n")
            self.plain_output += line + b"\n"
            del self.plain_output[:-LONGEST_PLAIN_OUTPUT]
            return
        try:
            read(said)
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
            # A later release of the program may report in another shape, and its work is none the worse.
            self.event("note", f"One of the program's reports could not be read: {error!r}")


def call_of(tool: str, arguments: Any, folder: str | None = None) -> str:
    """A tool's call in full. The first line has the tool and its most telling argument."""
    named = dict(arguments) if isinstance(arguments, dict) else {"input": arguments} if arguments else {}
    if folder and "command" in named:
        named.setdefault("cwd", folder)
    first = next((name for name in TELLING if isinstance(named.get(name), str)), None)
    head = f"{tool}: {named.pop(first)}" if first else tool
    rest = joined(*(f"{name}: {_as_text(value)}" for name, value in named.items()), by="\n")
    return joined(head, rest)


def _as_text(value: Any) -> str:
    """Further lines are indented, so that no value can pass for another argument."""
    return value.replace("\n", "\n    ") if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def text_of(content: Any) -> str:
    """A tool's answer, which is a text or MCP's list of blocks."""
    if not isinstance(content, list):
        return str(content or "")
    return joined(*(block.get("text", f"[{block.get('type')}]") for block in content), by="\n")


def option(command: Sequence[str], *names: str) -> str | None:
    """The last value that the user gave to one of the program's options."""
    found = None
    for word, following in zip(command, [*command[1:], None], strict=True):
        name, is_joined, value = word.partition("=")
        if name in names:
            found = value if is_joined else following
    return found
