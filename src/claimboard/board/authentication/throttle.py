"""Slows down what strangers may try. It counts in the database, so every process sees the same count."""

import math
from dataclasses import dataclass

from claimboard.board.basics.refusals import Refusal
from claimboard.board.storage.ids import digest
from claimboard.board.storage.transaction import Tx


@dataclass(frozen=True)
class Allowance:
    """So many attempts at once, and after those one every so many seconds."""

    key: str
    at_once: int
    every_seconds: float


def charge(tx: Tx, *allowances: Allowance) -> None:
    """Counts one attempt against them all, or against none if one is used up. Call it outside any workspace."""
    for allowance in allowances:
        id = digest(allowance.key)
        owed_until = tx.value("SELECT paid_off_at FROM throttles WHERE id = :id", id=id) or 0
        debt = max(owed_until - tx.now, 0) + allowance.every_seconds
        if (wait := math.ceil(debt - allowance.at_once * allowance.every_seconds)) > 0:
            raise Refusal(
                "rate_limited",
                "There have been too many attempts.",
                f"Try again in {math.ceil(wait / 60)} min.",
                retry_after_seconds=wait,
            )
        tx.run(
            """INSERT INTO throttles (id, paid_off_at) VALUES (:id, :at)
               ON CONFLICT (id) DO UPDATE SET paid_off_at = :at""",
            id=id,
            at=tx.now + debt,
        )


def refund(tx: Tx, *allowances: Allowance) -> None:
    for allowance in allowances:
        tx.run(
            "UPDATE throttles SET paid_off_at = paid_off_at - :seconds WHERE id = :id",
            id=digest(allowance.key),
            seconds=allowance.every_seconds,
        )
