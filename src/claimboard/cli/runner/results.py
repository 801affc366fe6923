"""What turns leave on disk: a result until the server has it, and for a while an output that had to be cut."""

import hashlib
import json
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from claimboard.cli.files import state_dir, write_private
from claimboard.cli.output import note
from claimboard.cli.patience import PASSING
from claimboard.cli.prose import Json
from claimboard.cli.refusals import Refused

OUTPUTS_KEPT, OUTPUT_KEPT_SECONDS = 10, 7 * 86_400
WORTH_A_REPEAT = (*PASSING, "unauthorized", "internal_error")


class Spool:
    """One agent's results that the server has not yet taken. Sending one twice is harmless."""

    def __init__(self, url: str, agent_id: str) -> None:
        self.owner = [url, agent_id]
        self.folder = state_dir("agents", hashlib.sha256(f"{url} {agent_id}".encode()).hexdigest()[:16])

    def file(self, turn_id: str, suffix: str) -> Path:
        return self.folder / f"{Path(turn_id).name}.{suffix}"

    def keep(self, report: Json) -> Path:
        """The arguments of `end_turn`, with `usage` for `report_usage`, or without an ending those of `report_work`."""
        file = self.file(report["turnId"], "result" if "ending" in report else "work")
        with suppress(OSError):  # A full disk is no reason to keep it from the server too.
            write_private(file, json.dumps(report))
        return file

    def deliver(self, result: Json, call: Callable[..., Any]) -> str:
        """Gives the turn's outcome. While the server is away, the result stays on disk."""
        self._remove_old_outputs()
        file = self.keep(result)
        try:
            _report_usage(result.get("usage", []), call)
            outcome: str = call("end_turn", **{name: result[name] for name in result.keys() - {"usage"}})[
                "outcome"
            ]
        except Refused as refused:
            with suppress(FileNotFoundError):
                if refused.code not in WORTH_A_REPEAT:
                    file = file.rename(file.with_suffix(".refused"))  # Sending it again would not help.
                note(f"claimboard: the server did not take the result. It is kept in {file}.")
            raise
        file.unlink(missing_ok=True)
        return outcome

    def deliver_leftovers(self, call: Callable[..., Any]) -> None:
        for file in sorted(self.folder.glob("*.work")):
            try:
                call("report_work", **json.loads(file.read_bytes()))
            except FileNotFoundError:
                pass
            except Refused as refused:
                if refused.code != "not_found":  # Which says that the server no longer needs it.
                    raise
            file.unlink(missing_ok=True)
        for file in sorted(self.folder.glob("*.result")):
            # Its own runner may be quicker, and `deliver` tells of a refusal.
            with suppress(FileNotFoundError, Refused):
                note(f"An earlier turn's result: {self.deliver(json.loads(file.read_bytes()), call)}.")

    def _remove_old_outputs(self) -> None:
        """Turns' ids sort by age."""
        for newer, file in enumerate(sorted(self.folder.glob("*.output"), reverse=True)):
            with suppress(FileNotFoundError):  # Another runner was quicker.
                if newer >= OUTPUTS_KEPT or time.time() - file.stat().st_mtime > OUTPUT_KEPT_SECONDS:
                    file.unlink()


def _report_usage(reports: list[Json], call: Callable[..., Any]) -> None:
    """Figures that the server will never take do not hold up the result."""
    for report in reports:
        try:
            call("report_usage", **report)
        except Refused as refused:
            if refused.code in WORTH_A_REPEAT:
                raise
            note(f"claimboard: the server did not take the turn's usage. {refused.body['message']}")
