"""Totals that all processes share."""

from claimboard.board.storage.transaction import Tx

SWEEPER_RESCUES = "sweeper_rescues"


def add(tx: Tx, name: str, amount: int = 1) -> None:
    tx.run(
        """INSERT INTO counters (name, total) VALUES (:name, :amount)
           ON CONFLICT (name) DO UPDATE SET total = counters.total + excluded.total""",
        name=name,
        amount=amount,
    )


def total(tx: Tx, name: str) -> int:
    return int(tx.value("SELECT total FROM counters WHERE name = :name", name=name) or 0)
