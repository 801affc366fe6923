"""`claimboard import` and `claimboard export`."""

import json
import os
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
    "path",
    type=click.Path(allow_dash=True, path_type=Path),
    help="A file, a Backlog.md folder, or - for standard input.",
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
@click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="FIELD=NAME",
    help="A table's column for a field: status=Stage, say.",
)
@click.option("--encoding", help="If not UTF-8 or UTF-16: cp1252, say.")
@click.option("--verbose", "-v", is_flag=True, help="List every skipped item.")
@options.as_json
def import_file(path: Path, verbose: bool, as_json: bool, **query: Any) -> None:
    """Bring tasks in from a list, CSV, another tracker or an export.

    It reads the files of Jira, Linear, GitHub, Trello, Backlog.md, Beads, Task Master, Spec Kit and Kiro.
    A bad file imports nothing, and a file that is imported again adds only what is new in it.
    """
    if path.is_dir():
        data = _bundle(path, query.pop("encoding") or "utf-8")
    else:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
            data = file.read(MAX_IMPORT_BYTES + 1)
        query["filename"] = _short_path(path)
    if len(data) > MAX_IMPORT_BYTES:
        hint = "Compress a workspace's export with gzip. Split any other file, and import each part."
        raise refusal("too_large", "An import takes up to 100 MiB.", hint)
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


def _bundle(folder: Path, encoding: str) -> bytes:
    """The Markdown files of a folder, or of a project's `backlog` folder, as the one file that the server takes."""
    folder = folder / "backlog" if (folder / "backlog").is_dir() else folder
    files = {}
    for path in sorted(filter(Path.is_file, folder.rglob("*.md"))):
        try:
            files[f"{_short_path(folder)}/{_printable(path.relative_to(folder))}"] = path.read_text(encoding)
        except (UnicodeError, LookupError):
            hint = "Save it as UTF-8, or name its encoding with --encoding."
            raise refusal(
                "invalid_argument", f"{_printable(path)} cannot be read as {encoding}.", hint
            ) from None
    return json.dumps({"files": files}, ensure_ascii=False).encode()


def _short_path(path: Path) -> str:
    """The two folders above a Backlog.md task say whether it is archived, or a draft."""
    return _printable(Path(*Path(os.path.normpath(path.absolute())).parts[-3:]))[-500:]


def _printable(path: Path) -> str:
    return click.format_filename(path.as_posix())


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
