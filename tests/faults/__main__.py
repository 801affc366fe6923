"""A long run: `make faults ARGS="--operations 50000 --faults 60"`. It exits with 1 if a guarantee broke."""

import json
import sys
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from board.settings import Settings
from runtime import logs
from tests.faults.run import run
from tests.faults.topologies import TOPOLOGIES

SHOWN = 10


def main(
    topology: Annotated[list[str], typer.Option(help="single or team.")] = list(TOPOLOGIES),  # noqa: B006
    operations: Annotated[int, typer.Option(help="On each topology.")] = 50_000,
    faults: Annotated[int, typer.Option(help="On each topology.", min=1)] = 60,
    minutes: Annotated[float, typer.Option(help="When to stop a topology, whatever the counts.")] = 30,
    seed: int = 1,
):
    """Prints a report for each topology, as JSON."""
    logs.configure(Settings(log_level="error"))  # This process meets the outages too.
    broken = False
    for name in topology:
        folder = Path(tempfile.mkdtemp(prefix=f"claimboard-faults-{name}-"))
        print(f"{name}: logs are in {folder}", file=sys.stderr)
        limits = {"operations": operations, "faults": faults, "seconds": minutes * 60, "settle_seconds": 300}
        report = run(folder, name, seed, **limits, say=lambda line: print(line, file=sys.stderr))
        shown = {check: found[:SHOWN] for check, found in report.violations.items()}
        print(json.dumps(vars(report) | {"violations": shown}, indent=2, sort_keys=True))
        broken |= bool(shown)
    raise typer.Exit(int(broken))


typer.run(main)
