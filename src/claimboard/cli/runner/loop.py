"""`claimboard agent`: waits for turns, and gives each a thread."""

import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial

from claimboard.cli.output import note, show_refusal
from claimboard.cli.patience import Patient
from claimboard.cli.prose import Json
from claimboard.cli.refusals import Refused
from claimboard.cli.runner.identity import runner_id
from claimboard.cli.runner.signals import LONGEST_BLOCK_SECONDS, on_signal
from claimboard.cli.runner.workshop import Errand, Workshop

IDLE_WAIT_SECONDS = 45
BUSY_WAIT_SECONDS = 1
PAUSE_AFTER_REFUSAL_SECONDS = 5


class Runner:
    def __init__(self, workshop: Workshop, concurrency: int, tasks: Json | None) -> None:
        """`tasks` holds the filters for claiming. With None, the runner only answers messages."""
        self._workshop, self._tasks = workshop, tasks
        self._concurrency, self._turn_ended = concurrency, threading.Event()
        self._running: dict[Errand, threading.Thread] = {}
        self._patient = Patient(workshop.client, workshop.stopping)
        self._resume_at = 0.0
        self._ending: set[Errand] = set()  # Those that have only their report left.

    def serve(self) -> None:
        """Returns after a signal, with its turns given back."""
        workshop = self._workshop
        with runner_id(workshop.spool.folder) as (id, lock):
            workshop.program = replace(workshop.program, locks=[lock])
            try:
                on_signal(_interrupt)
                self._patient.call("stop_listening", runnerId=id)  # Ends a killed runner's back-off.
                workshop.recover(self._patient.call)
                while True:  # In a repository there is always room to land.
                    if len(self._running) >= self._concurrency and not workshop.repository:
                        self._turn_ended.wait(LONGEST_BLOCK_SECONDS)
                        self._turn_ended.clear()
                    elif handed := self._next_turn(id):
                        self._begin(handed)
            except KeyboardInterrupt:
                note("Stopping.")
            finally:
                workshop.stopping.set()
                running = self._running.copy()
                for turn in running:
                    turn.lease.stop("interrupted")
                for thread in filter(threading.Thread.is_alive, running.values()):
                    thread.join()
                with suppress(Refused):
                    workshop.client.call("stop_listening", runnerId=id)

    def _busy(self) -> list[str]:
        """The kinds of turn for which there is no room now."""
        taken = [turn.needs for turn in self._running.copy() if turn not in self._ending]
        return [kind for kind in ("command", "verify") if taken.count(kind) >= self._concurrency]

    def _next_turn(self, id: str) -> Json | None:
        while (pause := self._resume_at - time.monotonic()) > 0:
            time.sleep(min(pause, 1))
        self._workshop.wait_until_usable()
        repository = self._workshop.repository
        running = [turn.id for turn in self._running.copy()]
        try:
            answer = self._patient.call(
                "next_turn",
                runnerId=id,
                running=running,
                waitSeconds=BUSY_WAIT_SECONDS if running else IDLE_WAIT_SECONDS,
                tasks=self._tasks is not None,
                **(self._tasks or {}),
                **({"repository": repository, "busy": self._busy()} if repository else {}),
            )
        except Refused as refused:
            if refused.code != "internal_error":
                raise
            self._pause_after(refused)
            return None
        turn: Json | None = answer["turn"]
        return turn

    def _begin(self, handed: Json) -> None:
        verifying = sum(turn.needs == "verify" for turn in self._running.copy())
        turn = self._workshop.errand(handed, spare=max(self._concurrency - verifying - 1, 0))
        self._running[turn] = threading.Thread(target=self._see_through, args=[turn], daemon=True)
        self._running[turn].start()

    def _see_through(self, turn: Errand) -> None:
        note(f"{turn}: started.")
        try:
            note(f"{turn}: {turn.see_through(partial(self._report, turn))}.")
        except Refused as refused:
            self._pause_after(refused)
        finally:
            del self._running[turn]
            self._ending.discard(turn)
            self._turn_ended.set()

    def _report(self, turn: Errand, operation: str, /, **result: object) -> Json:
        """The server keeps the pause, by handing out no turn."""
        if operation in ("end_turn", "report_verification") and result["turnId"] == turn.id:
            self._ending.add(turn)
        ended: Json = self._patient.call(operation, **result)
        if ended.get("pauseSeconds"):
            note(f"Backing off for {ended['pauseSeconds']:g} s.")
        return ended

    def _pause_after(self, refused: Refused) -> None:
        show_refusal(refused)
        self._resume_at = time.monotonic() + PAUSE_AFTER_REFUSAL_SECONDS


def _interrupt(_: int) -> None:
    raise KeyboardInterrupt  # Into the wait for a turn, which hangs up its connection.
