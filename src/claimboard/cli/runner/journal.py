"""A turn's log, on its way to the server. Writing to it only fills a bounded queue, so it never holds up CMD."""

import random
import re
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from claimboard.cli.patience import PASSING
from claimboard.cli.prose import Json
from claimboard.cli.refusals import Refused
from claimboard.cli.runner.masking import Mask
from claimboard.cli.runner.passages import Lines, Passage, ends_of

Kind = Literal["message", "thinking", "tool", "result", "output", "errors", "note"]

# In bytes. The server keeps as much of a log's start and end, so to queue more would be of no use.
KEPT_AT_THE_START, KEPT_AT_THE_END = 200_000, 800_000
LONGEST_ENTRY = 16_000
ENTRY_OVERHEAD = 50
BATCH = 100_000
# Lines that come together are one entry, which costs a fraction as much to mask, check and store.
JOINED_WITHIN_SECONDS, LONGEST_JOINED = 1, 4000
GATHER_SECONDS, RETRY_SECONDS = 0.05, 1.0
DRAIN_SECONDS, GIVE_UP_SECONDS = 5, 3600


@dataclass(frozen=True)
class Queued:
    kind: Kind
    at: float
    passages: list[Passage]  # Two, if its middle was cut out.
    cut: int = 0
    is_lines: bool = False

    @property
    def length(self) -> int:
        return sum(len(passage.text) for passage in self.passages)

    def absorb(self, later: "Queued") -> bool:
        """Takes in the lines that follow its own, if they came soon enough."""
        first, second = self.passages[0], later.passages[0]
        goes_on = self.is_lines and later.is_lines and self.kind == later.kind and first.text.endswith(b"\n")
        if (
            not goes_on
            or later.at - self.at > JOINED_WITHIN_SECONDS
            or self.length + later.length > LONGEST_JOINED
        ):
            return False
        self.passages[0] = Passage(first.before, first.text + second.text, second.after)
        return True

    def entries(self, mask: Mask) -> list[Json]:
        text = f"\n[{self.cut:,} bytes were left out here.]\n".join(
            each.masked(mask) for each in self.passages
        )
        text = re.sub(r"\r\n?", "\n", text).removesuffix("\n")
        entries = []
        while len(text) > LONGEST_ENTRY:
            end = text.rfind("\n", 0, LONGEST_ENTRY) + 1 or LONGEST_ENTRY
            entries.append(text[:end].removesuffix("\n"))
            text = text[end:]
        return [{"kind": self.kind, "at": self.at, "text": each} for each in (*entries, text)]


class Journal:
    """Any thread may write to it, at any time. Nothing is sent before `open`, which brings the mask."""

    def __init__(self, call: Callable[..., Any], turn_id: str) -> None:
        """`call` makes one try at an operation."""
        self._call, self._turn_id = call, turn_id
        self._streams: dict[Kind, Lines] = defaultdict(Lines)
        self._start: deque[Queued] = deque()
        self._end: deque[Queued] = deque()
        self._room_at_the_start, self._room_at_the_end = KEPT_AT_THE_START, KEPT_AT_THE_END
        self._left_out = 0  # Between the two.
        self._changed = threading.Condition()
        self._closed, self._server_is_away = threading.Event(), False
        self._is_sending = False

    def add(self, kind: Kind, text: str) -> None:
        """One whole entry. Of a long one, the start and the end are kept. Text that comes in pieces is for `write`."""
        whole = text.encode(errors="replace")
        passages = ends_of(whole, LONGEST_ENTRY - 1000)
        cut = len(whole) - sum(len(passage.text) for passage in passages)
        if text.strip():
            with self._changed:
                self._queue(Queued(kind, time.time(), passages, cut))

    def write(self, kind: Kind, chunk: bytes) -> None:
        """The next piece of a stream, which is logged as its lines end. An empty chunk ends the last line."""
        with self._changed:
            if passage := self._streams[kind].take(chunk):
                self._queue(Queued(kind, time.time(), [passage], is_lines=True))

    def open(self, mask: Mask) -> None:
        self._is_sending = True
        threading.Thread(target=self._send_all, args=[mask], daemon=True).start()

    def close(self, *, even_if_away: bool = False) -> None:
        """Waits a little for the rest to be sent. What is not sent by then follows while the runner lives."""
        with self._changed:
            for kind in self._streams:
                self.write(kind, b"")
            self._closed.set()
            self._changed.notify_all()
            self._changed.wait_for(
                lambda: not self._is_sending or (self._server_is_away and not even_if_away), DRAIN_SECONDS
            )

    def _queue(self, queued: Queued) -> None:
        queue, weight = self._start if self._room_at_the_start > 0 else self._end, queued.length
        if not (queue and queue[-1].absorb(queued)):
            queue.append(queued)
            weight += ENTRY_OVERHEAD
        if queue is self._start:
            self._room_at_the_start -= weight
        else:
            self._room_at_the_end -= weight
            while self._room_at_the_end < 0 and len(self._end) > 1:
                self._left_out += self._pop(self._end).length
        self._changed.notify_all()

    def _pop(self, queue: deque[Queued]) -> Queued:
        queued = queue.popleft()
        if queue is self._end:
            self._room_at_the_end += queued.length + ENTRY_OVERHEAD
        return queued

    def _take(self) -> tuple[int, list[Queued]]:
        """The next stretch with no gap in it, and how much was left out before it. Empty once all is sent."""
        with self._changed:
            self._changed.wait_for(lambda: self._start or self._end or self._closed.is_set())
        self._closed.wait(GATHER_SECONDS)
        with self._changed:
            queue, left_out, taken, size = self._start or self._end, 0, [], 0
            if queue is self._end:
                left_out, self._left_out = self._left_out, 0
            while queue and size < BATCH:
                taken.append(self._pop(queue))
                size += taken[-1].length + ENTRY_OVERHEAD
            return left_out, taken

    def _send_all(self, mask: Mask) -> None:
        number = 0
        try:
            while (stretch := self._take())[1]:
                left_out, pause = stretch[0], 0.0
                for batch in _batches([entry for queued in stretch[1] for entry in queued.entries(mask)]):
                    number += 1
                    pause, left_out = self._send(number=number, leftOut=left_out, entries=batch), 0
                self._closed.wait(pause * random.uniform(0.7, 1.3))  # Or runners would stay in step.
        except Refused:
            pass  # The turn matters more than its log, and hears of a refused token by itself.
        finally:
            with self._changed:
                self._is_sending = False
                self._changed.notify_all()

    def _send(self, **batch: Any) -> float:
        """Gives the pause that the server asks for. It knows a repeat by its number."""
        give_up_at = time.monotonic() + GIVE_UP_SECONDS
        while True:
            try:
                pause = float(self._call("append_log", turnId=self._turn_id, **batch)["pauseSeconds"])
            except Refused as refused:
                is_hopeless = self._closed.is_set() and time.monotonic() > give_up_at
                if refused.code not in (*PASSING, "internal_error") or is_hopeless:
                    raise
                with self._changed:
                    self._server_is_away = True
                    self._changed.notify_all()
                time.sleep(RETRY_SECONDS)
            else:
                self._server_is_away = False
                return pause


def _batches(entries: list[Json]) -> list[list[Json]]:
    """Mostly one. A single read of a pipe can hold more, and masking can make a text longer."""
    batches: list[list[Json]] = [[]]
    size = 0
    for entry in entries:
        if size >= BATCH:
            batches.append([])
            size = 0
        batches[-1].append(entry)
        size += len(entry["text"]) + ENTRY_OVERHEAD
    return batches
