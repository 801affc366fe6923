"""What a section is given and what it gives back: options, timings and tables."""

import json
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Awaitable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")
Cell = str | float | None


@dataclass(frozen=True)
class Options:
    """The command line. Where a field is empty, each section has a default of its own."""

    sizes: list[int] = field(default_factory=list)
    agents: int | None = None
    seconds: float = 6
    samples: int = 25
    soak: float = 0
    peers: list[str] = field(default_factory=list)


class Timings(defaultdict[str, list[float]]):
    """Milliseconds taken, by the name of what was timed."""

    def __init__(self) -> None:
        super().__init__(list)

    async def time(self, name: str, work: Awaitable[T]) -> T:
        started = time.perf_counter()
        result = await work
        self[name].append((time.perf_counter() - started) * 1000)
        return result

    def median(self, name: str) -> float | None:
        return statistics.median(self[name]) if self.get(name) else None

    def p99(self, name: str) -> float:
        return sorted(self[name])[int(len(self[name]) * 0.99)]


def progress(message: str) -> None:
    print(f"{time.strftime('%X')} {message}", file=sys.stderr)


def ratio(numerator: float | None, denominator: float | None) -> float | None:
    return numerator / denominator if numerator and denominator else None


@dataclass
class Table:
    title: str
    columns: list[str]
    rows: list[list[Cell]]
    note: str = ""
    plotted: list[str] = field(default_factory=list)  # Columns to draw as lines against the first.
    problems: list[str] = field(default_factory=list)  # Any of these makes the run fail.

    def markdown(self) -> str:
        lines = [
            self.columns,
            ["---"] * len(self.columns),
            *([_show(cell) for cell in row] for row in self.rows),
        ]
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        problems = [f"**Problem:** {problem}" for problem in self.problems]
        return "\n\n".join(filter(None, [f"### {self.title}", grid, self.note, *problems])) + "\n"


def _show(cell: Cell) -> str:
    if cell is None:
        return "-"
    if isinstance(cell, str):
        return cell
    return f"{cell:,.0f}" if abs(cell) >= 100 else f"{cell:.3g}"


def save(folder: Path, machine: str, tables: list[Table]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "results.md").write_text("\n".join([f"{machine}\n", *(table.markdown() for table in tables)]))
    results = {"machine": machine, "tables": [asdict(table) for table in tables]}
    (folder / "results.json").write_text(json.dumps(results, indent=1))
    if plotted := [table for table in tables if table.plotted]:
        _plot(folder / "results.png", plotted)


def _plot(path: Path, tables: list[Table]) -> None:
    from matplotlib.figure import Figure  # `make bench` installs it.
    from matplotlib.ticker import LogFormatter

    figure = Figure(figsize=(5 * len(tables), 4), layout="constrained")
    for axes, table in zip(figure.subplots(1, len(tables), squeeze=False)[0], tables, strict=True):
        across = [_show(row[0]) for row in table.rows]
        for name in table.plotted:
            axes.plot(across, [row[table.columns.index(name)] for row in table.rows], marker="o", label=name)
        axes.set(title=table.title, xlabel=table.columns[0], yscale="log")
        axes.yaxis.set_major_formatter("{x:g}")
        axes.yaxis.set_minor_formatter(LogFormatter())
        axes.grid(which="both", alpha=0.3)
        axes.legend()
    figure.savefig(path, dpi=110)
