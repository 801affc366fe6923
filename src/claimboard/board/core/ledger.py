"""What has been spent. Each entry is added to its subjects' sums at once, so no read grows with the board."""

import math
from collections.abc import Iterable
from typing import Any, Literal

from pydantic import Field

from claimboard.board.basics.shapes import Output, as_time
from claimboard.board.storage.tables.spend import Measured, UsageEntry
from claimboard.board.storage.transaction import Tx

MEASURES = [name for name in Measured.model_fields if name != "workspace_id"]
MILLIONTHS = 1_000_000
HOUR, DAY = 3600, 86_400
Dimension = Literal["workspace", "task", "run", "tree", "agent", "project", "model", "day"]
Amounts = dict[str, int]
_ADD = f"""INSERT INTO usage_sums (workspace_id, dimension, subject, hour, last_at, {", ".join(MEASURES)})
    VALUES (:workspace, :dimension, :subject, :hour, :at, {", ".join(f":{name}" for name in MEASURES)})
    ON CONFLICT (workspace_id, dimension, subject, hour) DO UPDATE SET last_at = excluded.last_at,
      {", ".join(f"{name} = usage_sums.{name} + excluded.{name}" for name in MEASURES)}"""


class Usage(Output):
    cost_usd: float | None = Field(description="null if it is unknown")
    estimated: bool = Field(description="Some of the cost was worked out from prices")
    partial: bool = Field(description="Some of the tokens have no known cost")
    cost: str = Field(description="All that in words, such as `about $1.50`")
    input_tokens: int = Field(description="With those that were cached")
    output_tokens: int
    cached_tokens: int


def usage(amounts: Amounts) -> Usage:
    # A period can hold the correction of an estimate, and not the estimate.
    shown = {name: max(amount, 0) for name, amount in amounts.items()}
    about, rest = (
        "about " if shown["estimated"] else "",
        ", and some unknown" if shown["unpriced_tokens"] else "",
    )
    return Usage(
        cost=f"{about}{in_words(shown['cost'])}{rest}" if shown["priced"] else "unknown",
        cost_usd=dollars(shown["cost"]) if shown["priced"] else None,
        estimated=shown["estimated"] > 0,
        partial=shown["unpriced_tokens"] > 0,
        **{name: shown[name] for name in ("input_tokens", "output_tokens", "cached_tokens")},
    )


def dollars(millionths: int) -> float:
    return millionths / MILLIONTHS


def millionths(dollars: float) -> int:
    return round(dollars * MILLIONTHS)


def in_words(millionths: int) -> str:
    return "under $0.01" if 0 < millionths < MILLIONTHS / 200 else f"${dollars(millionths):,.2f}"


def day_of(tx: Tx) -> tuple[float, float]:
    """When today began, and when it ends."""
    return (start := tx.now - tx.now % DAY), start + DAY


def add(tx: Tx, **entry: Any) -> None:
    add_to_sums(tx, tx.insert(UsageEntry, **entry))


def add_to_sums(tx: Tx, entry: UsageEntry) -> None:
    amounts = amounts_of([entry])
    for dimension, subject in _subjects(entry).items():
        for hour in (0,) if dimension == "run" else (0, int(entry.created_at // HOUR)):
            tx.run(_ADD, dimension=dimension, subject=subject, hour=hour, at=entry.created_at, **amounts)


def _subjects(entry: UsageEntry) -> dict[Dimension, str]:
    """What belongs to no task, tree or project has an empty subject, so that each dimension adds up to the whole."""
    return {
        "workspace": "",
        "task": entry.task_id or "",
        "run": entry.run_id or "",
        "tree": entry.tree_id or "",
        "agent": entry.agent_id,
        "project": entry.project or "",
        "model": entry.model,
        "day": f"{as_time(entry.created_at):%Y-%m-%d}",
    }


def amounts_of(rows: Iterable[Any]) -> Amounts:
    total = dict.fromkeys(MEASURES, 0)
    for row in rows:
        for name in MEASURES:
            total[name] += int(getattr(row, name) or 0)
    return total


def spent(tx: Tx, dimension: Dimension, subject: str = "", since: float | None = None) -> Amounts:
    return spent_by_each(tx, dimension, [subject], since)[subject]


def spent_by_each(
    tx: Tx, dimension: Dimension, subjects: list[str], since: float | None
) -> dict[str, Amounts]:
    """Whole hours come from the sums, and what is before the first of them from the entries."""
    first_hour = 0 if since is None else max(math.ceil(since / HOUR), 1)
    rows: dict[str, list[Any]] = {subject: [] for subject in subjects}
    for row in tx.all(
        f"""SELECT subject, {_SUMS} FROM usage_sums WHERE workspace_id = :workspace AND dimension = :dimension
              AND subject IN :subjects AND hour {"=" if since is None else ">="} :hour GROUP BY subject""",
        dimension=dimension,
        subjects=subjects,
        hour=first_hour,
    ):
        rows[row.subject].append(row)
    if since is not None:
        column = _COLUMNS.get(dimension)
        for row in tx.all(
            f"""SELECT {column or "''"} AS subject, {_SUMS} FROM usage_entries WHERE workspace_id = :workspace
                  AND created_at >= :since AND created_at < :until {f"GROUP BY {column}" if column else ""}""",
            since=since,
            until=first_hour * HOUR,
        ):
            subject = f"{as_time(since):%Y-%m-%d}" if dimension == "day" else row.subject or ""
            rows.get(subject, []).append(row)
    return {subject: amounts_of(found) for subject, found in rows.items()}


_SUMS = ", ".join(f"sum({name}) AS {name}" for name in MEASURES)
_COLUMNS = {"task": "task_id", "tree": "tree_id", "agent": "agent_id", "project": "project", "model": "model"}


def of(tx: Tx, dimension: Dimension, subject: str) -> Usage | None:
    """For all time. None if nothing was reported."""
    row = tx.first(
        """SELECT * FROM usage_sums
           WHERE workspace_id = :workspace AND dimension = :dimension AND subject = :subject AND hour = 0""",
        dimension=dimension,
        subject=subject,
    )
    return usage(amounts_of([row])) if row else None
