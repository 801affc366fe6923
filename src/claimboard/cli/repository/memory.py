"""What one runner remembers from turn to turn. None of it is on disk, where a command could forge a pass."""

import threading
from collections.abc import Collection
from dataclasses import dataclass
from typing import Generic, TypeVar

from claimboard.cli.repository.config import Config
from claimboard.cli.repository.scripts import Ran
from claimboard.cli.runner.keeper import now

FAILURE_SECONDS = 300  # The cause may lie outside the repository, and be mended there.
MOST_REMEMBERED = 500
Subject = tuple[str, Config]  # A tree's hash, and how it is verified.
K = TypeVar("K")
V = TypeVar("V")


@dataclass(frozen=True)
class Verdict:
    ran: Ran
    at: float
    failures: int  # In a row.


@dataclass(frozen=True)
class Applied:
    """A change, put on a commit."""

    commit: str = ""
    conflicts: tuple[str, ...] = ()  # With any, there is no commit.
    changes_config: bool = False


class Latest(Generic[K, V]):
    def __init__(self) -> None:
        self._values: dict[K, V] = {}
        self._changing = threading.Lock()

    def get(self, key: K) -> V | None:
        with self._changing:
            return self._values.get(key)

    def put(self, key: K, value: V) -> V:
        with self._changing:
            self._values.pop(key, None)
            self._values[key] = value
            if len(self._values) > MOST_REMEMBERED:
                del self._values[next(iter(self._values))]
        return value


class Memory:
    def __init__(self) -> None:
        self.applied: Latest[tuple[str, str, Config], Applied] = (
            Latest()
        )  # By receipt, and what it was put on.
        self.last_failed: list[str] = []  # The commits of the batch that is being halved.
        self._verdicts: Latest[Subject, Verdict] = Latest()
        self._suspected: dict[str, float] = {}

    def recall(self, subject: Subject) -> Verdict | None:
        verdict = self._verdicts.get(subject)
        return verdict if verdict and (verdict.ran.passed or now() < verdict.at + FAILURE_SECONDS) else None

    def note(self, subject: Subject, ran: Ran) -> None:
        earlier = self._verdicts.get(subject)
        failures = 0 if ran.passed else 1 + (earlier.failures if earlier else 0)
        self._verdicts.put(subject, Verdict(ran, now(), failures))

    def suspect(self, receipts: Collection[str]) -> float:
        """Their batch has failed. Gives the time since which every batch that failed has held them all."""
        self._suspected = {id: self._suspected.get(id, now()) for id in receipts}
        return max(self._suspected.values())
