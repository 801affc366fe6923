"""Which of a model's conversations belongs to which task or thread. Its program keeps the conversation itself."""

import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from claimboard.cli.files import write_private
from claimboard.cli.prose import Json
from claimboard.cli.runner.presets.meter import Usage

KEPT_SECONDS = 30 * 86_400  # As long as Claude Code and Gemini CLI keep theirs.


@dataclass
class Conversation:
    id: str = ""
    folder: str = ""
    # The program's running totals by model, which a resumed turn must not count again.
    totals: dict[str, Usage] = field(default_factory=dict)


class Shelf:
    """The place for the conversation of one turn's task or thread."""

    def __init__(self, folder: Path, program: str, turn: Json) -> None:
        self._program, self._claim = program, turn["claim"]
        self._is_gathered = bool(turn["request"])
        own_thread = (turn["kind"] == "request" or self._is_gathered) and turn["threadId"]
        subject = self._claim["task"]["id"] if self._claim else own_thread or turn["turnId"]
        self._file = folder / "conversations" / Path(subject).name
        self._has_a_future = bool(self._claim or own_thread)

    def take(self) -> Conversation | None:
        """The one to resume, if any. It is put back only when the turn ends, for only then are its totals known."""
        try:
            kept = json.loads(self._file.read_bytes())
            self._file.unlink()
        except (OSError, ValueError):
            return None
        if kept["program"] != self._program or not self._follows(kept):
            return None
        totals = {model: Usage(**used) for model, used in kept["totals"].items()}
        return Conversation(kept["id"], kept["folder"], totals)

    def put(self, conversation: Conversation, *, was_cut_short: bool) -> None:
        if not (conversation.id and self._has_a_future):
            return
        about = {"program": self._program, "attempt": self._claim and self._claim["attempt"]}
        with suppress(OSError):  # The next turn then starts afresh.
            self._file.parent.mkdir(mode=0o700, exist_ok=True)
            write_private(
                self._file, json.dumps(asdict(conversation) | about | {"wasCutShort": was_cut_short})
            )
            self._forget_old_ones()

    def _follows(self, kept: Json) -> bool:
        """A second try after the model gave up is better made afresh, and so is one after another's run."""
        if not (claim := self._claim):
            return bool(kept["wasCutShort"] or self._is_gathered)
        if claim["attempt"] - kept["attempt"] not in (0, 1):
            return False
        gave_up = claim["attempt"] > kept["attempt"] and claim["earlierRuns"][-1]["state"] == "released"
        return bool(kept["wasCutShort"] or not gave_up)

    def _forget_old_ones(self) -> None:
        """Once a day, so that a turn does not pay for all that came before it."""
        tidied = self._file.with_name(".tidied")
        if tidied.exists() and time.time() - tidied.stat().st_mtime < 86_400:
            return
        tidied.touch()
        for file in self._file.parent.iterdir():
            if time.time() - file.stat().st_mtime > KEPT_SECONDS:
                file.unlink()
