"""A model's part in one turn: which conversation it has, and what came of it."""

import re
import time
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

from claimboard.cli.prose import Json
from claimboard.cli.runner.presets.choices import PRESETS
from claimboard.cli.runner.presets.conversations import Conversation, Shelf
from claimboard.cli.runner.presets.sitting import DISMISSED, Setting, Sitting
from claimboard.cli.runner.process import Process

# How the programs word a plan's limit, or a 429. They then exit with 1, as for any error.
AT_A_LIMIT = re.compile(r"(ERROR: )?You.ve hit your .*limit|(API Error|ERROR): .*\(429\)|.*last status: 429")
FURTHEST_RESET_SECONDS = 366 * 86_400
# After these endings the next turn starts afresh, since the conversation may be what is wrong.
SPOILING = ("crashed", "overran", "stalled")


class Model:
    def __init__(self, preset: str, program: str, turn: Json, state: Path) -> None:
        self._preset, self._shelf = PRESETS[preset], Shelf(state, f"{preset} {program}", turn)
        self._earlier = self._shelf.take()
        self._sitting: Sitting | None = None

    @property
    def last_folder(self) -> Path | None:
        """Where the conversation that is to be resumed took place."""
        return Path(self._earlier.folder) if self._earlier else None

    def take_turn(self, setting: Setting, new_process: Callable[[], Process]) -> Sitting:
        with setting.meter, closing(setting.permissions):
            sitting = self._sitting = Sitting(setting, new_process(), self._earlier or Conversation())
            if self._earlier and not (self._preset.resumes_elsewhere or self.last_folder == setting.folder):
                sitting.start_afresh()
            elif self._earlier:
                sitting.is_resumed = True
                sitting.event("note", "Resuming the conversation.")
            self._drive(sitting)
            if sitting.is_resumed and not sitting.has_begun and _has_failed_by_itself(sitting):
                sitting = self._sitting = Sitting(setting, new_process(), Conversation())
                sitting.start_afresh()
                self._drive(sitting)
        return sitting

    def _drive(self, sitting: Sitting) -> None:
        self._preset.drive(sitting)
        sitting.conversation.folder = str(sitting.setting.folder)
        if sitting.process.stopped_for == DISMISSED:
            sitting.process.stopped_for = None
        if sitting.error:
            sitting.exit_code = sitting.exit_code or 1
        if sitting.exit_code:
            said = (
                sitting.error or "",
                sitting.plain_output.decode(errors="replace"),
                sitting.process.errors.last_line(),
            )
            sitting.is_at_a_limit |= any(AT_A_LIMIT.match(text.rstrip().rpartition("\n")[2]) for text in said)

    def failure(self) -> tuple[str, str] | None:
        """The ending, if it is one that only a model has."""
        if self._sitting and self._sitting.is_at_a_limit:
            return "postponed", "The model is at its usage limit."
        if self._sitting and self._sitting.has_spent_its_budget:
            return "stopped", "The model has spent all that this task may cost."
        if self._sitting and self._sitting.error and self._sitting.exit_code == 1:
            return "crashed", "The model's program failed."
        return None

    def conclude(self, ending: str) -> Json:
        """Keeps the conversation for a later turn, and gives what the turn's result should also hold."""
        if not (sitting := self._sitting):
            if self._earlier:
                self._shelf.put(self._earlier, was_cut_short=True)
            return {}
        reports = sitting.setting.meter.reports()
        # A program that is stopped may have counted an answer that it had not yet told of.
        if ending not in SPOILING and (sitting.has_begun or sitting.is_resumed or reports):
            self._shelf.put(sitting.conversation, was_cut_short=ending != "finished")
        more: Json = {"usage": reports} if reports else {}
        if ending == "postponed" and sitting.is_at_a_limit:
            more["atLimit"] = True
            if sitting.resets_at and 0 < sitting.resets_at - time.time() < FURTHEST_RESET_SECONDS:
                more["resumesAt"] = datetime.fromtimestamp(sitting.resets_at, UTC).isoformat()
        return more


def _has_failed_by_itself(sitting: Sitting) -> bool:
    has_a_reason = sitting.process.stopped_for or sitting.is_at_a_limit or sitting.has_spent_its_budget
    return bool(sitting.exit_code) and not has_a_reason
