"""Putting a program's request for permission to people, and waiting for their answer."""

import re
import threading
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from claimboard.cli.client import Client
from claimboard.cli.patience import Patient
from claimboard.cli.prose import Json
from claimboard.cli.refusals import Refused
from claimboard.cli.runner.journal import Journal
from claimboard.cli.runner.masking import Mask

LONGEST_ACTION = 20_000
WAIT_SECONDS = 45
NOBODY_TO_ASK = "Nobody can be asked for permission outside a task, so this is refused."
TOO_LONG = (
    f"This is refused, since a person can be shown at most {LONGEST_ACTION:,} characters of one action."
)
HIDES_SOMETHING = "This is refused, since hiding the secret in it would hide part of what it does."
ACTS_IN_A_SHELL = re.compile(r"[;&|`$<>()\s]")  # A space begins another argument.


@dataclass(frozen=True)
class Verdict:
    is_granted: bool
    words: str


class Permissions:
    """Any thread may `ask`. A task asks one thing at a time, so they take turns."""

    def __init__(self, client: Client, turn: Json, journal: Journal, mask: Mask) -> None:
        self._turn, self._journal, self._mask = turn, journal, mask
        self._asking, self._over = threading.Lock(), threading.Event()
        self._patient = Patient(client, self._over)

    def close(self) -> None:
        self._over.set()

    def ask(self, action: str, waiting: Callable[[bool], None], *, passes_on_words: bool) -> Verdict:
        """`waiting` hears when the wait for a person begins and ends."""
        action = action.encode(errors="backslashreplace").decode().replace("\0", "\\0")
        whole, action = action, self._mask.hide(action.encode())
        if why_not := self._why_not(whole, action):
            verdict = Verdict(False, why_not)
        else:
            with self._asking:
                self._journal.add("note", f"Waiting for a person's permission.\n{action}")
                waiting(True)
                try:
                    verdict = self._wait_for_a_person(action, passes_on_words)
                except Refused as refused:
                    verdict = Verdict(False, f"No permission was given. {refused.body['message']}")
                finally:
                    waiting(False)
        self._journal.add("note", verdict.words)
        return verdict

    def _why_not(self, whole: str, shown: str) -> str | None:
        """Nobody is asked to allow what they cannot see."""
        if not self._turn["claim"]:
            return NOBODY_TO_ASK
        if len(shown) > LONGEST_ACTION:
            return TOO_LONG
        return HIDES_SOMETHING if ACTS_IN_A_SHELL.findall(whole) != ACTS_IN_A_SHELL.findall(shown) else None

    def _wait_for_a_person(self, action: str, passes_on_words: bool) -> Verdict:
        while not self._over.is_set():
            answer = self._patient.call(
                "request_permission",
                turnId=self._turn["turnId"],
                action=action,
                passesOnWords=passes_on_words,
                waitSeconds=WAIT_SECONDS,
                idempotencyKey=str(uuid.uuid4()),  # An answer counts once, even if it is lost on its way.
            )
            if answer["state"] == "granted":
                return Verdict(True, f"{answer['answeredByName']} allowed this.")
            if answer["state"] == "refused":
                reason = f", and said: {answer['reason']}" if answer["reason"] else "."
                return Verdict(False, f"{answer['answeredByName']} refused this{reason}")
        return Verdict(False, "The turn ended before a person answered.")
