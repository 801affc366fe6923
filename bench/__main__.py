"""Run Claimboard's benchmarks, beside its peers. Prints Markdown; saves that, JSON and a plot."""

import argparse
import importlib
import os
import platform
import resource
import signal
import sys
from pathlib import Path

import psutil
import uvloop

from bench.claimboard import Claimboard
from bench.client import REVISIONS
from bench.peers import PEERS, packages
from bench.report import Options, Table, progress, save
from tests.support import sandbox

SECTIONS = [
    *("cycles", "costs", "delegation", "operations", "stalls", "pages", "commands", "activity"),
    *("leases", "logs", "memory", "importing", "startup", "landing", "postgres"),
]
WITH_PEERS = {"cycles", "delegation"}


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {name:12}{importlib.import_module(f'bench.{name}').__doc__}" for name in SECTIONS)
    parser = argparse.ArgumentParser(
        "python -m bench",
        description=__doc__,
        epilog=f"sections:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help="all of them by default")
    add("--sizes", nargs="+", type=int, default=[], metavar="N", help="board sizes, or the number of leases")
    add("--agents", type=int, help="clients at once, agents at work, or agents waiting")
    add("--seconds", type=float, default=Options.seconds, help="length of a timed stretch (%(default)s)")
    add("--samples", type=int, default=Options.samples, help="calls behind each median (%(default)s)")
    add("--soak", type=float, default=Options.soak, metavar="SECONDS", help="length of the memory section")
    add(
        "--peers", nargs="*", choices=list(PEERS), default=list(PEERS), help="name none to leave them all out"
    )
    add(
        "--revision",
        choices=list(REVISIONS),
        default=Claimboard.revision,
        help="of MCP, with Claimboard (%(default)s)",
    )
    add("--out", type=Path, default=Path("bench/results"), help="where results are saved (%(default)s)")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}; choose from {', '.join(SECTIONS)}")
    return arguments


async def run(sections: list[str], options: Options, out: Path) -> list[Table]:
    machine = (
        f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, "
        f"{psutil.virtual_memory().total / 2**30:.0f} GiB, Python {platform.python_version()}; "
        f"load average {os.getloadavg()[0]:.1f} at the start. MCP {Claimboard.revision} with Claimboard."
    )
    print(machine, end="\n\n")
    tables: list[Table] = []
    for name in sections:
        progress(f"Section {name}")
        async for table in importlib.import_module(f"bench.{name}").run(options):
            print(table.markdown(), flush=True)
            tables.append(table)
        save(out, machine, tables)  # After each section, so that a later failure loses nothing.
    progress(f"Saved in {out}")
    return tables


def main() -> None:
    arguments = vars(parse_arguments())
    sections, out = arguments.pop("sections") or SECTIONS, arguments.pop("out")
    Claimboard.revision = arguments.pop("revision")
    options = Options(**arguments)
    if options.peers and WITH_PEERS.intersection(sections):
        sandbox.npm_install(packages.FOLDER, packages.VERSIONS)
        sandbox.keep_to_loopback()
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))  # A socket for each waiting agent.
    # So that the servers are stopped.
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    tables = uvloop.run(run(sections, options, out))
    sys.exit(any(table.problems for table in tables))


if __name__ == "__main__":
    main()
