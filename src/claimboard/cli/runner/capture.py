"""What is kept of CMD's output and errors. It is in memory and bounded, so not even a killed runner leaves a flood."""

from contextlib import suppress
from pathlib import Path

from claimboard.cli.files import write_private
from claimboard.cli.runner import masking
from claimboard.cli.runner.masking import Mask

MOST_CHARACTERS = 100_000
REST_OF_A_RECEIPT = 1000
KEPT_AT_EACH_END = 49_000
WIDEST_CHARACTER = 4
END_BYTES = KEPT_AT_EACH_END * WIDEST_CHARACTER
# An end is read with what lies beyond it, to know a secret that the cut goes through.
WINDOW_BYTES = END_BYTES + masking.LONGEST
WHOLE_BYTES = 8 * 2**20


class Capture:
    def __init__(self) -> None:
        self.size = 0
        self._head, self._tail = bytearray(), bytearray()

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        self._head += chunk[: WHOLE_BYTES - len(self._head)]
        self._tail += chunk
        del self._tail[:-WINDOW_BYTES]

    def last(self, characters: int, mask: Mask) -> str:
        wanted = characters * WIDEST_CHARACTER
        window = bytes(self._tail[-wanted - masking.LONGEST :])
        return mask.hide(window, start=max(len(window) - wanted, 0))[-characters:]

    def last_line(self) -> str:
        return self._tail.rstrip().rpartition(b"\n")[2].decode(errors="replace")

    def text(self, mask: Mask, file: Path, *, for_receipt: bool) -> str:
        """If that is too long for the board it is cut, and all of it goes to `file`, unless it is a flood."""
        if self.size <= 2 * WINDOW_BYTES:
            whole = mask.hide(bytes(self._head)).rstrip("\r\n")
            if len(whole) <= MOST_CHARACTERS - (REST_OF_A_RECEIPT if for_receipt else 0):
                return whole
        cut = f"It had {self.size:,} bytes, and the rest was not kept."
        if self.size <= WHOLE_BYTES:
            with suppress(OSError):  # A full disk is no reason to lose the ends too.
                write_private(file, bytes(self._head))
                cut = f"All {self.size:,} bytes are in {file}, on the machine that ran the command."
        first = mask.hide(bytes(self._head[:WINDOW_BYTES]), end=END_BYTES)[:KEPT_AT_EACH_END]
        return f"{first}\n\n[The output was cut here. {cut}]\n\n{self.last(KEPT_AT_EACH_END, mask)}"
