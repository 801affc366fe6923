"""Characters that draw nothing, or that reorder their neighbours, and so could hide something from a reader."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import groupby

# What Unicode says to draw as nothing, besides its format characters: fillers and variation selectors.
_IGNORABLE = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2065\u3164\ufe00-\ufe0f\uffa0\ufff0-\ufff8\U000e0000-\U000e0fff]"
)
# Parts of emoji and of several scripts. In a longer run, or after plain ASCII, they could only carry a message.
_ORDINARY = {"\u200c", "\u200d", "\ufe0f", "\ufe0f\u200d"}
_NOT_PLAIN = re.compile(r"([^\t\n -~]+)")


def runs(text: str, *, is_code: bool = False) -> Iterator[tuple[str, bool]]:
    """The text in pieces, each with whether it is spelt out. In code, so is what only looks like a space."""
    for at, piece in enumerate(_NOT_PLAIN.split(text)):
        if at % 2 == 0:
            yield piece, False
            continue
        for place, (unseen, characters) in enumerate(groupby(piece, lambda each: _is_unseen(each, is_code))):
            run = "".join(characters)
            if unseen and not (place and run in _ORDINARY):
                yield "".join(f"⟨U+{ord(each):04X}⟩" for each in run), True
            else:
                yield run, False


def spelt_out(text: str, *, is_code: bool = False) -> str:
    return "".join(piece for piece, _ in runs(text, is_code=is_code))


def _is_unseen(character: str, is_code: bool) -> bool:
    category = unicodedata.category(character)
    is_control = category in ("Cc", "Cf", "Zl", "Zp") or (is_code and category == "Zs")
    return is_control or _IGNORABLE.match(character) is not None
