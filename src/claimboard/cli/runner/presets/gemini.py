"""Gemini CLI, by the Agent Client Protocol."""

import glob
import os
from collections.abc import Sequence
from pathlib import Path

from claimboard.cli.editors import SERVER_NAME
from claimboard.cli.prose import Json
from claimboard.cli.runner.presets.acp_usage import Counter
from claimboard.cli.runner.presets.meter import Usage
from claimboard.cli.runner.presets.records import Record
from claimboard.cli.runner.presets.sitting import Sitting


def flags(_: str, extra: Sequence[str]) -> list[str]:
    """In a folder that it does not trust, it connects to no MCP server."""
    return ["--acp", "--skip-trust", "--allowed-mcp-server-names", SERVER_NAME, *extra]


class GeminiCounter(Counter):
    """By the protocol it counts only when a prompt ends well, and leaves thoughts out of the output."""

    def __init__(self, sitting: Sitting) -> None:
        super().__init__(sitting)
        self._record = Record(self._find_record)
        self._answers: dict[str, tuple[str, Usage]] = {}
        self._earlier: set[str] = set()

    def begin(self) -> None:
        super().begin()
        self._record.read_on(self._read_entry)
        self._earlier = set(self._answers)

    def settle(self) -> None:
        if self._before:
            self._record.read_on(self._read_entry)
            self._by_call = {}
            for id, (model, used) in self._answers.items():
                if id not in self._earlier:
                    self._by_call[model] = self._by_call.get(model, Usage()) + used
        super().settle()

    def _read_entry(self, entry: Json) -> None:
        """An answer is written again whenever it changes."""
        counts = entry["tokens"]
        used = Usage(int(counts["input"]), int(counts["output"] + counts["thoughts"]), int(counts["cached"]))
        self._answers[entry["id"]] = str(entry["model"]), used

    def _find_record(self) -> Path | None:
        home = Path(os.environ.get("GEMINI_CLI_HOME") or Path.home(), ".gemini/tmp")
        found = home.glob(f"*/chats/session-*-{glob.escape(self._sitting.conversation.id[:8])}.jsonl")
        return min(found, default=None)
