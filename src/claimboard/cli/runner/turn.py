"""One turn: run CMD under its lease, and put how it ended into the server's words."""

import os
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from claimboard.cli.client import Client
from claimboard.cli.output import note, one_line
from claimboard.cli.prose import Json, joined, section
from claimboard.cli.runner import commits, presets, prompts
from claimboard.cli.runner.journal import Journal
from claimboard.cli.runner.lease import Lease
from claimboard.cli.runner.masking import Mask
from claimboard.cli.runner.process import HERE, Process, Where
from claimboard.cli.runner.results import Spool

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
    preset: str | None = None  # A model, which exits with 0 whether or not it did the work.
    locks: Sequence[int] = ()  # Open files that stay open while CMD lives, even if the runner does not.


class Turn:
    needs = "command"

    def __init__(self, client: Client, program: Program, turn: Json, spool: Spool, stopping: threading.Event):
        self._client, self._program, self._turn = client, program, turn
        self._spool, self._stopping = spool, stopping
        self.id: str = turn["turnId"]
        self.lease = Lease(client.call, turn, program.locks)
        self.journal = Journal(client.call, self.id)
        self.exit_code = 0
        self.stopped_for: str | None = None

    def __str__(self) -> str:
        if claim := self._turn["claim"]:
            return one_line(f"{claim['task']['key']} ({claim['task']['title']})")
        senders = ", ".join(message["fromName"] for message in self._turn["messages"])
        return one_line(f"{self._turn['threadId']} ({self._turn['kind']} from {senders})")

    def see_through(self, call: Callable[..., Any]) -> str:
        environment = prompts.environment(self._turn, self._client.url, self._client.token)
        mask = Mask([*os.environ.items(), *environment.items()])
        self.journal.open(mask)
        with commits.last_made(self.id) as artifacts, self.lease:
            process = self.lease.process(echo=self._program.echo)
            self._run(process, self._program.command, self._program.prompt(self._turn), environment)
        result = self._result(process, mask, leaves_room=self._turn["kind"] == "task")
        if result["ending"] == "finished":
            result["artifacts"] = artifacts
        return self._deliver(result, call)

    def _deliver(self, result: Json, call: Callable[..., Any]) -> str:
        """The log goes first, so that whoever follows it has read it all when the turn ends."""
        self.journal.close()
        outcome = self._spool.deliver(result, call)
        self.journal.close(even_if_away=True)  # The server is evidently back.
        return outcome

    def _run(
        self, process: Process, command: Sequence[str], text: str, given: dict[str, str], where: Where = HERE
    ) -> None:
        process.output_watchers.append(partial(self.journal.write, "output"))
        process.error_watchers.append(partial(self.journal.write, "errors"))
        self.exit_code = process.run(command, text, given, self._program.timeout, where)
        self.stopped_for = process.stopped_for

    def _result(self, process: Process, mask: Mask, *, leaves_room: bool) -> Json:
        """The arguments of `end_turn`."""
        if self.exit_code or self.stopped_for:
            output = process.output.last(LAST_WORDS, mask).rstrip()
            errors = process.errors.last(LAST_WORDS, mask).rstrip()
            last_words = section("Its last output", [output]), section("Its last errors", [errors])
            return self._unfinished(*self._failure(output, errors), *last_words)
        return {
            "turnId": self.id,
            "ending": "finished",
            "output": process.output.text(mask, self._spool.file(self.id, "output"), for_receipt=leaves_room),
            "unconfirmed": bool(self._program.preset),
        }

    def _unfinished(self, ending: str, why: str, *last_words: str) -> Json:
        note(f"claimboard: {why}")
        self.journal.add("note", why)
        if self._stopping.is_set():
            ending = "stopped"  # A supervisor may signal CMD too, and that is no crash.
        return {"turnId": self.id, "ending": ending, "output": joined(why, *last_words)}

    def _failure(self, output: str, errors: str) -> tuple[str, str]:
        if reason := self.stopped_for:
            return STOPS.get(reason, ("stopped", f"The command was ended, since the server said: {reason}."))
        if self._program.preset and presets.is_at_a_limit(output, errors):
            return "postponed", "The model is at its usage limit."
        ending = "postponed" if self.exit_code == os.EX_TEMPFAIL else "crashed"
        return ending, f"The command exited with code {self.exit_code}."
