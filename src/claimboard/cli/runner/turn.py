"""One turn: run CMD under its lease, and put how it ended into the server's words."""

import os
import sys
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

from claimboard.cli.client import Client
from claimboard.cli.output import note, one_line
from claimboard.cli.patience import Patient
from claimboard.cli.prose import Json, joined, section
from claimboard.cli.runner import attaching, commits, prompts
from claimboard.cli.runner.capture import Capture
from claimboard.cli.runner.echo import Echo
from claimboard.cli.runner.journal import Journal
from claimboard.cli.runner.lease import Lease
from claimboard.cli.runner.masking import Mask
from claimboard.cli.runner.presets.meter import Meter
from claimboard.cli.runner.presets.model import Model
from claimboard.cli.runner.presets.permissions import Permissions
from claimboard.cli.runner.presets.sitting import Setting
from claimboard.cli.runner.process import HERE, Process, Where
from claimboard.cli.runner.results import Spool

LAST_WORDS = 2000
# The runner's own reasons to stop CMD, each with its ending. The server's reasons all end a turn as `stopped`.
STOPS = {
    "overran": ("overran", "The command ran past its time limit, and was ended."),
    "stalled": ("stalled", "The model reported nothing for too long, and was ended."),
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
    stall: float = 0  # How long a preset may report nothing. With 0 there is no limit.
    locks: Sequence[int] = ()  # Open files that stay open while CMD lives, even if the runner does not.


class Turn:
    needs = "command"

    def __init__(self, client: Client, program: Program, turn: Json, spool: Spool, stopping: threading.Event):
        self._client, self._program, self._turn = client, program, turn
        self._spool, self._stopping = spool, stopping
        self.id: str = turn["turnId"]
        self.lease = Lease(client.call, turn, program.locks)
        self.journal = Journal(client.call, self.id)
        self._model = (
            Model(program.preset, program.command[0], turn, spool.folder) if program.preset else None
        )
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
        with self.lease:
            with commits.last_made(self.id) as artifacts:
                printed = self._run(self._program.command, self._turn, environment, mask)
            result = self._result(*printed, mask, leaves_room=self._turn["kind"] == "task")
            if result["ending"] == "finished":
                result["artifacts"] = artifacts
            self._spool.keep(result)
            self._attach(attaching.own_folder(), mask)
        return self._deliver(result, call)

    def _attach(self, source: attaching.Source, mask: Mask) -> None:
        """It waits for a server that is away, so the result must be on disk by now."""
        if claim := self._turn["claim"]:
            attaching.attach_named_files(
                Patient(self._client, self._stopping), claim, source, mask, self.journal
            )

    def _deliver(self, result: Json, call: Callable[..., Any]) -> str:
        """The log goes first, so that whoever follows it has read it all when the turn ends."""
        self.journal.close()
        outcome = self._spool.deliver(result, call)
        self.journal.close(even_if_away=True)  # The server is evidently back.
        return outcome

    def _run(
        self,
        command: Sequence[str],
        turn: Json,
        given: dict[str, str],
        mask: Mask,
        where: Where = HERE,
        locks: Sequence[int] = (),
    ) -> tuple[Capture, Capture]:
        """Gives CMD's output and its errors."""
        program = self._program

        def new_process() -> Process:
            process = self.lease.process(echo=program.echo and not self._model, locks=locks)
            process.error_watchers.append(partial(self.journal.write, "errors"))
            return process

        if self._model:
            meter, permissions = (
                Meter(self._client.call, self.id),
                Permissions(self._client, turn, self.journal, mask),
            )
            setting = Setting(
                command, given, where, program.timeout, program.stall, turn, self.journal, meter, permissions
            )
            sitting = self._model.take_turn(setting, new_process)
            process, output, self.exit_code = sitting.process, Capture(), sitting.exit_code
            output.add(words := sitting.last_words())
            if program.echo and words:
                Echo(sys.stdout).write(words.rstrip(b"\n") + b"\n")
        else:
            process = new_process()
            process.output_watchers.append(partial(self.journal.write, "output"))
            self.exit_code = process.run(command, program.prompt(turn), given, program.timeout, where)
            output = process.output
        self.stopped_for = process.stopped_for
        return output, process.errors

    def _result(self, output: Capture, errors: Capture, mask: Mask, *, leaves_room: bool) -> Json:
        """What is to be delivered."""
        if self.exit_code or self.stopped_for:
            return self._unfinished(
                *self._failure(),
                section("Its last output", [output.last(LAST_WORDS, mask).rstrip()]),
                section("Its last errors", [errors.last(LAST_WORDS, mask).rstrip()]),
            )
        text = output.text(mask, self._spool.file(self.id, "output"), for_receipt=leaves_room)
        return self._ended("finished", text) | {"unconfirmed": bool(self._model)}

    def _ended(self, ending: str, output: str) -> Json:
        result = {"turnId": self.id, "ending": ending, "output": output}
        return result | self._model.conclude(ending) if self._model else result

    def _unfinished(self, ending: str, why: str, *last_words: str) -> Json:
        note(f"claimboard: {why}")
        self.journal.add("note", why)
        if self._stopping.is_set():
            ending = "stopped"  # A supervisor may signal CMD too, and that is no crash.
        return self._ended(ending, joined(why, *last_words))

    def _failure(self) -> tuple[str, str]:
        if reason := self.stopped_for:
            return STOPS.get(reason, ("stopped", f"The command was ended, since the server said: {reason}."))
        if self._model and (failure := self._model.failure()):
            return failure
        ending = "postponed" if self.exit_code == os.EX_TEMPFAIL else "crashed"
        return ending, f"The command exited with code {self.exit_code}."
