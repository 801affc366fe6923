"""`claimboard agent`: waits for turns, and gives each a thread."""

import threading
import time
from contextlib import suppress
from dataclasses import replace

from claimboard.cli.client import Client
from claimboard.cli.output import note, show_refusal
from claimboard.cli.patience import Patient
from claimboard.cli.prose import Json
from claimboard.cli.refusals import Refused
from claimboard.cli.runner.identity import runner_id
from claimboard.cli.runner.results import Spool
from claimboard.cli.runner.signals import LONGEST_BLOCK_SECONDS, on_signal
from claimboard.cli.runner.turn import Program, Turn

IDLE_WAIT_SECONDS = 45
BUSY_WAIT_SECONDS = 1
PAUSE_AFTER_REFUSAL_SECONDS = 5


class Runner:
    def __init__(self, client: Client, spool: Spool, program: Program, concurrency: int, tasks: Json | None):
        """`tasks` holds the filters for claiming. With None, the runner only answers messages."""
        self._client, self._spool, self._program, self._tasks = client, spool, program, tasks
        self._concurrency, self._turn_ended = concurrency, threading.Event()
        self._running: dict[Turn, threading.Thread] = {}
        self._stopping = threading.Event()
        self._patient = Patient(client, self._stopping)
        self._resume_at = 0.0

    def serve(self) -> None:
        """Returns after a signal, with its turns given back."""
        with runner_id(self._spool.folder) as (id, lock):
            self._program = replace(self._program, locks=[lock])
            try:
                on_signal(_interrupt)
                self._patient.call("stop_listening", runnerId=id)  # Ends a killed runner's back-off.
                self._spool.deliver_leftovers(self._patient.call)
                while True:
                    if len(self._running) >= self._concurrency:
                        self._turn_ended.wait(LONGEST_BLOCK_SECONDS)
                        self._turn_ended.clear()
                    elif handed := self._next_turn(id):
                        self._begin(handed)
            except KeyboardInterrupt:
                note("Stopping.")
            finally:
                self._stopping.set()
                running = self._running.copy()
                for turn in running:
                    turn.process.stop("interrupted")
                for thread in filter(threading.Thread.is_alive, running.values()):
                    thread.join()
                with suppress(Refused):
                    self._client.call("stop_listening", runnerId=id)

    def _next_turn(self, id: str) -> Json | None:
        while (pause := self._resume_at - time.monotonic()) > 0:
            time.sleep(min(pause, 1))
        running = [turn.id for turn in self._running.copy()]
        try:
            answer = self._patient.call(
                "next_turn",
                runnerId=id,
                running=running,
                waitSeconds=BUSY_WAIT_SECONDS if running else IDLE_WAIT_SECONDS,
                tasks=self._tasks is not None,
                **(self._tasks or {}),
            )
        except Refused as refused:
            if refused.code != "internal_error":
                raise
            self._pause_after(refused)
            return None
        turn: Json | None = answer["turn"]
        return turn

    def _begin(self, handed: Json) -> None:
        turn = Turn(self._client, self._program, handed, self._spool.file(handed["turnId"], "output"))
        self._running[turn] = threading.Thread(target=self._see_through, args=[turn], daemon=True)
        self._running[turn].start()

    def _see_through(self, turn: Turn) -> None:
        note(f"{turn}: started.")
        try:
            result = turn.take()
            if result["ending"] != "finished" and self._stopping.is_set():
                result["ending"] = "stopped"  # A supervisor may signal CMD too, and that is no crash.
            note(f"{turn}: {self._spool.deliver(result, self._report)}.")
        except Refused as refused:
            self._pause_after(refused)
        finally:
            del self._running[turn]
            self._turn_ended.set()

    def _report(self, operation: str, /, **result: object) -> Json:
        """The server keeps the pause, by handing out no turn."""
        ended: Json = self._patient.call(operation, **result)
        if ended["pauseSeconds"]:
            note(f"Backing off for {ended['pauseSeconds']:g} s.")
        return ended

    def _pause_after(self, refused: Refused) -> None:
        show_refusal(refused)
        self._resume_at = time.monotonic() + PAUSE_AFTER_REFUSAL_SECONDS


def _interrupt(_: int) -> None:
    raise KeyboardInterrupt  # Into the wait for a turn, which hangs up its connection.
