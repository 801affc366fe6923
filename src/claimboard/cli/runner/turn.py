"""One turn: run CMD, renew the turn meanwhile, and put how it ended into the server's words."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from claimboard.cli.client import Client
from claimboard.cli.output import note, one_line
from claimboard.cli.patience import PASSING
from claimboard.cli.prose import Json, joined, section
from claimboard.cli.refusals import Refused
from claimboard.cli.runner import commits, keeper, presets, prompts
from claimboard.cli.runner.masking import Mask
from claimboard.cli.runner.process import Process

RETRY_SECONDS = 1
LAST_WORDS = 2000
# The runner's own reasons to stop CMD, each with its ending. The server's reasons all end a turn as `stopped`.
STOPS = {
    "overran": ("overran", "The command ran past its time limit, and was ended."),
    "too_much_output": ("crashed", "The command's output passed 1 GiB."),
    "interrupted": ("stopped", "The command was interrupted."),
    "keeper_died": ("crashed", "The process that watched over the command was killed."),
}


@dataclass(frozen=True)
class Program:
    """How to run CMD."""

    command: Sequence[str]
    timeout: float
    prompt: Callable[[Json], str] = prompts.as_text
    echo: bool = False
    is_model: bool = False  # It exits with 0 whether or not it did the work.
    locks: Sequence[int] = ()  # Open files that stay open while CMD lives, even if the runner does not.


class Turn:
    def __init__(self, client: Client, program: Program, turn: Json, output: Path) -> None:
        self._client, self._program, self._turn, self._output = client, program, turn, output
        self.id: str = turn["turnId"]
        self.is_task: bool = turn["kind"] == "task"
        self.process = Process(echo=program.echo, locks=program.locks)
        self.exit_code = 0
        self._over = threading.Event()

    def __str__(self) -> str:
        if claim := self._turn["claim"]:
            return one_line(f"{claim['task']['key']} ({claim['task']['title']})")
        senders = ", ".join(message["fromName"] for message in self._turn["messages"])
        return one_line(f"{self._turn['threadId']} ({self._turn['kind']} from {senders})")

    def take(self) -> Json:
        """Runs CMD, and gives the arguments of `end_turn`."""
        environment = prompts.environment(self._turn, self._client.url, self._client.token)
        with commits.last_made(self.id) as artifacts:
            self._run(environment)
        mask = Mask([*os.environ.items(), *environment.items()])
        if self.exit_code or self.process.stopped_for:
            output = self.process.output.last(LAST_WORDS, mask).rstrip()
            errors = self.process.errors.last(LAST_WORDS, mask).rstrip()
            ending, why = self._failure(output, errors)
            note(f"claimboard: {why}")
            last_words = section("Its last output", [output]), section("Its last errors", [errors])
            return {"turnId": self.id, "ending": ending, "output": joined(why, *last_words)}
        return {
            "turnId": self.id,
            "ending": "finished",
            "output": self.process.output.text(mask, self._output, for_receipt=self.is_task),
            "artifacts": artifacts,
            "unconfirmed": self._program.is_model,
        }

    def _run(self, environment: dict[str, str]) -> None:
        threading.Thread(target=self._renew, daemon=True).start()
        try:
            self.exit_code = self.process.run(
                self._program.command, self._program.prompt(self._turn), environment, self._program.timeout
            )
        finally:
            self._over.set()

    def _failure(self, output: str, errors: str) -> tuple[str, str]:
        if reason := self.process.stopped_for:
            return STOPS.get(reason, ("stopped", f"The command was ended, since the server said: {reason}."))
        if self._program.is_model and presets.is_at_a_limit(output, errors):
            return "postponed", "The model is at its usage limit."
        ending = "postponed" if self.exit_code == os.EX_TEMPFAIL else "crashed"
        return ending, f"The command exited with code {self.exit_code}."

    def _renew(self) -> None:
        """Each answer lets CMD work for a while. With none, the keeper suspends it, however long that lasts."""
        wait = 0
        while not self._over.is_set():
            asked = keeper.now()
            try:
                renewed = self._client.call("renew_turn", turnId=self.id, waitSeconds=wait)
            except Refused as refused:
                if refused.code not in (*PASSING, "internal_error"):
                    return self.process.stop(refused.code)
                self._over.wait(RETRY_SECONDS)
                wait = 0
                continue
            if renewed["stop"]:
                return self.process.stop(renewed["stop"])
            deadline = asked + renewed["safeSeconds"]
            self.process.allow(deadline)
            slept_through_it = wait and deadline < keeper.now()
            wait = 0 if slept_through_it else self._turn["renewEverySeconds"]
        return None
