"""A long run: `make faults ARGS="--operations 50000 --faults 60"`. It exits with 1 if a guarantee broke."""

import json
import sys
import tempfile
from pathlib import Path

import click

from claimboard.board.basics.settings import Settings
from claimboard.runtime import logs
from tests.faults.run import run
from tests.faults.topologies import TOPOLOGIES

SHOWN = 10


@click.command(context_settings={"show_default": True})
@click.option("--topology", type=click.Choice(TOPOLOGIES), multiple=True, default=list(TOPOLOGIES))
@click.option("--operations", default=50_000, help="On each topology.")
@click.option("--faults", type=click.IntRange(1), default=60, help="On each topology.")
@click.option("--minutes", default=30.0, help="When to stop a topology, whatever the counts.")
@click.option("--seed", default=1)
def main(topology, operations, faults, minutes, seed):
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
    sys.exit(broken)


main()
