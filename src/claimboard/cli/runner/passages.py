"""Cuts what a program prints into passages that can each be masked alone, later, or be dropped unread."""

import re
from dataclasses import dataclass

from claimboard.cli.runner.masking import LONGEST, Mask

LONGEST_LINE = 16_000
LONGEST_KEY = 16_000
# Removed before masking, since grep colours the middle of a secret.
COLOURS = re.compile(rb"\x1b\[[0-9;?]{0,40}[A-Za-z]")
# A private key whose end has not come yet is hidden as far as it goes.
END_OF_A_KEY = b"\n-----END"


@dataclass(frozen=True)
class Passage:
    """Text, with as much of what surrounds it as a secret could reach into."""

    before: bytes
    text: bytes
    after: bytes

    def masked(self, mask: Mask) -> str:
        before, text, after = (COLOURS.sub(b"", part) for part in (self.before, self.text, self.after))
        return mask.hide(before + text + after + END_OF_A_KEY, len(before), len(before) + len(text))


def ends_of(text: bytes, most: int) -> list[Passage]:
    """All of it, or if it is longer than `most`, its start and its end."""
    if len(text) <= most:
        return [Passage(b"", text, b"")]
    cuts = (
        (0, _between_characters(text, most // 2)),
        (_between_characters(text, len(text) - most // 2), len(text)),
    )
    return [Passage(text[max(a - LONGEST, 0) : a], text[a:b], text[b : b + LONGEST]) for a, b in cuts]


class Lines:
    """Holds back a line until it has ended, since a chunk may end inside a secret."""

    def __init__(self) -> None:
        self._before, self._held = b"", bytearray()

    def take(self, chunk: bytes) -> Passage | None:
        """An empty chunk is the end."""
        held, seen = self._held, len(self._held)
        held += chunk
        # A last carriage return may be half of a line's end.
        end = (
            max(held.rfind(b"\n", seen), held.rfind(b"\r", max(seen - 1, 0), -1)) + 1 if chunk else len(held)
        )
        is_in_a_line = len(held) - end > LONGEST + LONGEST_LINE
        if is_in_a_line:
            end = _between_characters(held, len(held) - LONGEST)
        if not end:
            return None
        passage = Passage(self._before, bytes(held[:end]), bytes(held[end:]) if is_in_a_line else b"")
        del held[:end]
        behind = (self._before + passage.text)[-(LONGEST if is_in_a_line else LONGEST_KEY) :]
        self._before = behind if is_in_a_line or b"PRIVATE KEY" in behind else b""
        return passage


def _between_characters(text: bytes | bytearray, at: int) -> int:
    return next((place for place in range(at, at - 4, -1) if text[place] & 0xC0 != 0x80), at)
