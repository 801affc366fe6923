"""`claimboard import` and `claimboard export`."""

import json
import sys
from pathlib import Path
from typing import Any

import click

from claimboard.cli import options, session
from claimboard.cli.output import note, print_json, say
from claimboard.cli.refusals import Refused, refusal

commands = click.Group()

MAX_IMPORT_BYTES = 100 * 2**20
ITEMS_SHOWN = 5


@commands.command("import")
@click.argument(
    "path", type=click.Path(allow_dash=True, path_type=Path), help="A file, or - for standard input."
)
@click.option("--dry-run", "dryRun", is_flag=True, help="Report, and change nothing.")
@click.option("--project", help="For the tasks that name none.")
@click.option("--format", type=click.Choice(["list", "csv", "json"]), help="Detected, unless you say.")
@click.option(
    "--date-order",
    "dateOrder",
    type=click.Choice(["day-first", "month-first"]),
    help="For dates like 01/02/2027.",
)
@click.option("--encoding", help="If not UTF-8 or UTF-16: cp1252, say.")
@click.option("--verbose", "-v", is_flag=True, help="List every skipped item.")
@options.as_json
def import_file(path: Path, verbose: bool, as_json: bool, **query: Any) -> None:
    """Bring tasks in from a list, CSV, GitHub, Beads, Task Master or an export.

    A bad file imports nothing, and a file that is imported again adds only what is new in it.
    """
    with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
        data = file.read(MAX_IMPORT_BYTES + 1)
    if len(data) > MAX_IMPORT_BYTES:
        hint = "Compress a workspace's export with gzip. Split any other file, and import each part."
        raise refusal("too_large", "An import takes up to 100 MiB.", hint)
    query["filename"] = f"file{path.suffix}" if path.suffix.isascii() else None
    report = _send(data, {name: value for name, value in query.items() if value})
    if as_json:
        print_json(report)
    else:
        _show(report, None if verbose else ITEMS_SHOWN)


@commands.command()
@click.option(
    "--format",
    type=click.Choice(["jsonl", "csv"]),
    default="jsonl",
    help="jsonl is the whole workspace; csv is its tasks.",
)
def export(format: str) -> None:
    """Write the workspace, without secrets, to standard output."""
    with (
        session.connect() as client,
        client.stream("GET", "export", params={"format": format}) as response,
    ):
        if sys.stdout.isatty():
            for line in response.iter_lines():
                say(line)
        else:
            sys.stdout.buffer.writelines(response.iter_bytes())
    if format == "jsonl" and response.num_bytes_downloaded > MAX_IMPORT_BYTES:
        note("This export is over 100 MiB. Compress it with gzip before you import it.")


def _send(data: bytes, query: dict[str, Any]) -> Any:
    from rich.console import Console
    from rich.progress import Progress

    step: dict[str, Any] = {}
    with Progress(console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()) as progress:
        bar = progress.add_task("Reading", total=None)
        try:
            with (
                session.connect() as client,
                client.stream("POST", "import", content=data, params=query) as response,
            ):
                for line in response.iter_lines():
                    if "total" in (step := json.loads(line)):
                        progress.update(
                            bar, description="Importing", completed=step["done"], total=step["total"]
                        )
        finally:
            if "total" in step:
                note("The server has accepted the import, and finishes it by itself.")
    if "error" in step:
        raise Refused(step)
    return step


def _show(report: dict[str, Any], most: int | None) -> None:
    verb = "Would import" if report["dryRun"] else "Imported"
    keys = " to ".join(dict.fromkeys(filter(None, (report["firstKey"], report["lastKey"]))))
    tasks = f"{report['created']:,} {'task' if report['created'] == 1 else 'tasks'}"
    say(f"{verb} {tasks} ({report['format']}){keys and f': {keys}'}", bold=True)
    if report["created"]:
        say(f"  {_counted(report['statuses'])}")
        say(f"  subtasks {report['subtasks']:,}, dependencies {report['dependencies']:,}")
    for heading, findings in (("Skipped", report["skipped"]), ("Changed", report["changed"])):
        for finding in findings:
            items = finding["items"]
            say(f"\n{heading} {len(items):,}: {finding['reason']}", bold=True)
            say("\n".join(f"  {item}" for item in items[:most]))
            if most and len(items) > most:
                say(f"  and {len(items) - most:,} more, which --verbose lists")
    if report["unmappedFields"]:
        say("\nFields that have no place on the board, and how many records had each:", bold=True)
        say(f"  {_counted(report['unmappedFields'])}")


def _counted(counts: dict[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in counts.items())
