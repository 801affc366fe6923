"""What a turn leaves: its output, its commit, and its result on disk until the server has it."""

import hashlib
import json
import os
import re
import subprocess
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from claimboard.cli.files import state_dir, write_private
from claimboard.cli.output import note
from claimboard.cli.patience import PASSING
from claimboard.cli.prose import Json
from claimboard.cli.refusals import Refused

MOST_CHARACTERS = 100_000
REST_OF_A_RECEIPT = 1000
KEPT_AT_EACH_END = 49_000
WIDEST_CHARACTER = 4
READ_BYTES = (MOST_CHARACTERS + 1) * WIDEST_CHARACTER
# The entries of git's reflog that make a commit, as opposed to moving to one.
MADE_A_COMMIT = re.compile(r"(\w+) \S+ (commit|cherry-pick|revert|am:|rebase \((pick|squash)|.*: Merge made)")


def text_of(output: Path, *, for_receipt: bool) -> str:
    """The file is removed, unless the text had to be cut."""
    if not output.exists():
        return ""
    with output.open("rb") as file:
        head = file.read(READ_BYTES).decode(errors="replace")
        size = file.seek(0, os.SEEK_END)
        file.seek(max(size - KEPT_AT_EACH_END * WIDEST_CHARACTER, 0))
        tail = file.read().decode(errors="replace")
    text, most = head.rstrip("\r\n"), MOST_CHARACTERS - (REST_OF_A_RECEIPT if for_receipt else 0)
    if size <= READ_BYTES and len(text) <= most:
        output.unlink()
        return text
    cut = (
        f"[The output was cut here. All {size:,} bytes are in {output}, on the machine that ran the command.]"
    )
    return f"{head[:KEPT_AT_EACH_END]}\n\n{cut}\n\n{tail[-KEPT_AT_EACH_END:]}"


def reflog() -> list[str]:
    """The latest moves of HEAD in the working directory's repository, if there is one."""
    command = ["git", "reflog", "--date=unix", "--format=%H %gd %gs", "--max-count=200"]
    try:
        return subprocess.run(command, capture_output=True, errors="replace").stdout.splitlines()
    except OSError:
        return []


def commit_since(earlier: list[str]) -> list[Json]:
    """The last commit made since that reflog was read, as a list of artifacts."""
    made = (MADE_A_COMMIT.match(entry) for entry in reflog() if entry not in earlier)
    return [{"kind": "commit", "uri": found[1]} for found in made if found][:1]


class Spool:
    """One agent's results that the server has not yet taken. Sending one twice is harmless."""

    def __init__(self, url: str, agent_id: str) -> None:
        self.folder = state_dir("agents", hashlib.sha256(f"{url} {agent_id}".encode()).hexdigest()[:16])

    def file(self, turn_id: str, suffix: str) -> Path:
        return self.folder / f"{Path(turn_id).name}.{suffix}"

    def deliver(self, result: Json, call: Callable[..., Any]) -> str:
        """Gives the turn's outcome. While the server is away, the result stays on disk."""
        file = self.file(result["turnId"], "result")
        with suppress(OSError):  # A full disk is no reason to keep it from the server too.
            write_private(file, json.dumps(result))
        try:
            outcome: str = call("end_turn", **result)["outcome"]
        except Refused as refused:
            with suppress(FileNotFoundError):
                if refused.code not in (*PASSING, "unauthorized", "internal_error"):
                    file = file.rename(file.with_suffix(".refused"))  # Sending it again would not help.
                note(f"claimboard: the server did not take the result. It is kept in {file}.")
            raise
        file.unlink(missing_ok=True)
        return outcome

    def deliver_leftovers(self, call: Callable[..., Any]) -> None:
        for file in sorted(self.folder.glob("*.result")):
            # Its own runner may be quicker, and `deliver` tells of a refusal.
            with suppress(FileNotFoundError, Refused):
                note(f"An earlier turn's result: {self.deliver(json.loads(file.read_bytes()), call)}.")
