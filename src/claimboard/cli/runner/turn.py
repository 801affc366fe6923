"""One turn: run CMD, renew the turn meanwhile, and put how it ended into the server's words."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from claimboard.cli.client import Client
from claimboard.cli.output import note, one_line
from claimboard.cli.patience import PASSING
from claimboard.cli.prose import Json, joined, section
from claimboard.cli.refusals import Refused
from claimboard.cli.runner import prompts, results
from claimboard.cli.runner.process import Process

RETRY_SECONDS = 1
RENEWALS_PER_LEASE = 4
# The runner's own reasons to stop CMD, each with its ending. The server's reasons all end a turn as `stopped`.
STOPS = {
    "overran": ("overran", "The command ran past its time limit, and was ended."),
    "too_much_output": ("crashed", "The command's output passed 1 GiB, or did not fit on the disk."),
    "interrupted": ("stopped", "The command was interrupted."),
    "out_of_touch": (
        "stopped",
        "The server could not be reached for a whole lease, so the command was ended.",
    ),
}


@dataclass(frozen=True)
class Program:
    """How to run CMD."""

    command: Sequence[str]
    timeout: float
    prompt: Callable[[Json], str] = prompts.as_text
    echo: bool = False
    names_commit: bool = True


class Turn:
    def __init__(self, client: Client, program: Program, turn: Json, output: Path) -> None:
        self._client, self._program, self._turn = client, program, turn
        self.id: str = turn["turnId"]
        self.is_task: bool = turn["kind"] == "task"
        self.process = Process(output, echo=program.echo)
        self.exit_code = 0
        self._over = threading.Event()

    def __str__(self) -> str:
        if claim := self._turn["claim"]:
            return one_line(f"{claim['task']['key']} ({claim['task']['title']})")
        senders = ", ".join(message["fromName"] for message in self._turn["messages"])
        return one_line(f"{self._turn['threadId']} ({self._turn['kind']} from {senders})")

    def take(self) -> Json:
        """Runs CMD, and gives the arguments of `end_turn`."""
        reflog = results.reflog() if self.is_task and self._program.names_commit else None
        self._run()
        output = results.text_of(self.process.output, for_receipt=self.is_task)
        if self.exit_code or self.process.stopped_for:
            ending, why = self._failure()
            note(f"claimboard: {why}")
            errors = self.process.last_errors.decode(errors="replace")
            last_words = (
                section("Its last output", [output[-2000:]]),
                section("Its last errors", [errors.rstrip()]),
            )
            return {"turnId": self.id, "ending": ending, "output": joined(why, *last_words)}
        result: Json = {"turnId": self.id, "ending": "finished", "output": output}
        if reflog is not None:
            result["artifacts"] = results.commit_since(reflog)
        return result

    def _run(self) -> None:
        environment = prompts.environment(self._turn, self._client.url, self._client.token)
        timer = threading.Timer(self._program.timeout, self.process.stop, ["overran"])
        timer.start()
        threading.Thread(target=self._renew, daemon=True).start()
        try:
            self.exit_code = self.process.run(
                self._program.command, self._program.prompt(self._turn), environment
            )
        finally:
            timer.cancel()
            self._over.set()

    def _failure(self) -> tuple[str, str]:
        if reason := self.process.stopped_for:
            return STOPS.get(reason, ("stopped", f"The command was ended, since the server said: {reason}."))
        return "crashed", f"The command exited with code {self.exit_code}."

    def _renew(self) -> None:
        claim = self._turn["claim"]
        heard = time.time()  # The wall clock, which also runs while a laptop sleeps.
        while not self._over.is_set():
            try:
                wait = self._turn["renewEverySeconds"]
                stop = self._client.call("renew_turn", turnId=self.id, waitSeconds=wait)["stop"]
                heard = time.time()
            except Refused as refused:
                stop = None if refused.code in (*PASSING, "internal_error") else refused.code
                if claim and time.time() - heard > claim["renewEverySeconds"] * RENEWALS_PER_LEASE:
                    stop = "out_of_touch"  # A rival may have the task by now.
                if not stop:
                    self._over.wait(RETRY_SECONDS)
            if stop:
                return self.process.stop(stop)
        return None
