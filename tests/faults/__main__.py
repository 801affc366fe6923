"""A long run: `make faults ARGS="--operations 50000 --faults 60"`. It exits with 1 if a guarantee broke."""

import json
import random
import sys
import tempfile
from pathlib import Path

import click

from claimboard.board.basics.settings import Settings
from claimboard.runtime import logs
from tests.faults.code import run as with_code
from tests.faults.run import run, schedule
from tests.faults.topologies import TOPOLOGIES

SHOWN = 10


@click.command(context_settings={"show_default": True})
@click.option("--topology", type=click.Choice(TOPOLOGIES), multiple=True, default=list(TOPOLOGIES))
@click.option("--operations", default=50_000, help="On each topology.")
@click.option("--landings", type=int, help="In place of the operations: runners land this many changes.")
@click.option("--faults", type=click.IntRange(1), default=60, help="On each topology.")
@click.option("--minutes", default=30.0, help="When to stop a topology, whatever the counts.")
@click.option("--seed", default=1)
def main(topology, operations, landings, faults, minutes, seed):
    """Prints a report for each topology, as JSON."""
    logs.configure(Settings(log_level="error"))  # This process meets the outages too.
    broken = False
    for name in topology:
        folder = Path(tempfile.mkdtemp(prefix=f"claimboard-faults-{name}-"))
        print(f"{name}: logs are in {folder}", file=sys.stderr)
        usual = {"seconds": minutes * 60, "say": lambda line: print(line, file=sys.stderr)}
        if landings:
            planned = schedule(with_code.FAULTS, faults, random.Random(seed))
            report = with_code.run(folder, name, seed, landings=landings, faults=planned, **usual)
        else:
            report = run(
                folder, name, seed, operations=operations, faults=faults, settle_seconds=300, **usual
            )
        shown = {check: found[:SHOWN] for check, found in report.violations.items()}
        print(json.dumps(vars(report) | {"violations": shown}, indent=2, sort_keys=True))
        broken |= bool(shown)
    sys.exit(broken)


main()
