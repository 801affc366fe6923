"""The Board's label filter: what it suggests, and which label a few typed letters stand for."""

from dataclasses import dataclass
from difflib import get_close_matches

from claimboard.board.core import labels
from claimboard.board.storage.transaction import Tx

MOST_OFFERED = 200
MOST_NEAR = 12


@dataclass
class LabelFilter:
    offered: list[str]
    meant: str  # The label to search for.
    near: list[str]  # If what was typed is no label, and no part of just one: those that it may stand for.


def read(tx: Tx, typed: str) -> LabelFilter:
    offered = labels.in_use(tx, MOST_OFFERED)
    if not typed:
        return LabelFilter(offered, "", [])
    known = {labels.key(label): label for label in [*labels.in_use(tx, MOST_NEAR, typed), *offered]}
    wanted = labels.key(typed)
    holding = [wanted] if wanted in known else [key for key in known if wanted in key]
    if len(holding) == 1:
        return LabelFilter(list(known.values()), known[holding[0]], [])
    near = holding[:MOST_NEAR] or get_close_matches(wanted, known)
    return LabelFilter(list(known.values()), typed, [known[key] for key in near])
