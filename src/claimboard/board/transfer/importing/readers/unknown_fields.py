"""A column or field of an unknown name may say that work is finished, unless its name or its values rule that out."""

import re
from collections.abc import Collection

from claimboard.board.transfer.importing import vocabulary
from claimboard.board.transfer.importing.readers.headers import ISSUE_KEY

_MOST_STATUSES = 30
_LONGEST_STATUS = 50
_WORD = re.compile(r"[^\W\d_]+")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
# 0 and 1 may be ticks, and a percentage or a date may say that the work has ended.
_AMOUNT_OR_ADDRESS = re.compile(r"(?![01]$)[-$€£]?\d+([.,]\d+)?|\S+@\S+|https?://.*")


def may_hold_status(name: str, values: Collection[str]) -> bool:
    words = [vocabulary.fold(word) for word in _WORD.findall(_HUMP.sub(" ", name[:200]))]
    if any(vocabulary.resolution(word) or vocabulary.column(word) == "status" for word in words):
        return True
    if any(word in vocabulary.NO_STATUS or word.removesuffix("s") in vocabulary.NO_STATUS for word in words):
        return False
    # However many days there are on which something was ticked, they count as one status.
    statuses = {vocabulary.tick(value) or value for value in values if not _is_something_else(value)}
    return 0 < len(statuses) <= _MOST_STATUSES


def _is_something_else(value: str) -> bool:
    return len(value) > _LONGEST_STATUS or bool(
        _AMOUNT_OR_ADDRESS.fullmatch(value) or ISSUE_KEY.fullmatch(value)
    )
