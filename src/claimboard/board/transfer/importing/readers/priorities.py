"""Puts a file's priorities into the board's words. A scale such as P1 to P4 is read as a whole."""

import re

from claimboard.board.transfer.importing import vocabulary
from claimboard.board.transfer.importing.drafts import Reading

_LEVELS = ("urgent", "high", "normal", "low")
_NUMBERED = re.compile(r"p(\d)(\D*)")
_LABEL = re.compile(r"prio(?:rity)?\W+(.+)|(.+)\Wpriority|(p[0-4]|urgent)", re.IGNORECASE)


def read_priorities(reading: Reading) -> None:
    """None that is stated stays so, since a subtask then takes its parent's."""
    stated = {draft.priority for draft in reading.drafts if draft.priority.strip()}
    meanings = {word: vocabulary.priority(word) for word in stated} | _by_place_in_scale(stated)
    for draft in reading.drafts:
        meaning = meanings.get(draft.priority, "")
        if meaning is None:
            reading.note("The priority is unknown, so it is normal", draft, draft.priority)
        draft.priority = "normal" if meaning is None else meaning


def among_labels(labels: list[str]) -> str:
    """Where a tool has no priorities, teams use labels such as `P1` or `priority: high`."""
    for match in filter(None, (_LABEL.fullmatch(label[:100]) for label in labels)):
        if priority := vocabulary.priority(match[1] or match[2] or match[3]):
            return priority
    return ""


def _by_place_in_scale(stated: set[str]) -> dict[str, str | None]:
    """`P1-Hot` has no known word, but is a level above the `P2-High` of the same file."""
    numbered = {word: match for word in stated if (match := _NUMBERED.fullmatch(vocabulary.fold(word)))}
    known = {
        int(match[1]): _LEVELS.index(meaning)
        for _, match in sorted(numbered.items())
        if (meaning := vocabulary.priority(match[2]))
    }

    def place(number: int) -> str | None:
        if not known:
            return vocabulary.priority(f"p{number}")
        nearest = min(known, key=lambda other: (abs(other - number), -other))
        highest = max((level for other, level in known.items() if other < number), default=0)
        lowest = min((level for other, level in known.items() if other > number), default=len(_LEVELS) - 1)
        return _LEVELS[min(max(known[nearest] + number - nearest, highest), lowest)]

    return {
        word: place(int(match[1])) for word, match in numbered.items() if not vocabulary.priority(match[2])
    }
