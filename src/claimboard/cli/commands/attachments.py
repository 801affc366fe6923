"""Files on tasks: `claimboard attach`, `attachments`, `fetch` and `detach`."""

import os
import re
import sys
from pathlib import Path

import click

from claimboard.cli import options, presence, session
from claimboard.cli.client import LARGEST_ATTACHMENT
from claimboard.cli.output import note, print_json, report, say, table, when

commands = click.Group()

attachment = click.argument("id", metavar="ATTACHMENT", help="Its id, which `claimboard attachments` lists.")


@commands.command()
@click.argument("words", metavar="[TASK] FILE", nargs=-1, required=True, help=options.DASH_READS_INPUT)
@click.option("--task", metavar="TASK", help="By default, the task of your turn or lease.")
@click.option("--name", help="By default, the file's own.")
@options.as_json
def attach(words: tuple[str, ...], task: str | None, name: str | None, as_json: bool) -> None:
    """Attach a file of up to 10 MiB to a task."""
    *named, path = sorted(words, key=lambda word: not re.fullmatch("(?i)T-[0-9]+", word))
    if len(named) > (0 if task else 1):
        raise click.UsageError("Name one file, and at most one task.")
    if path == "-" and not name:
        raise click.UsageError("Standard input needs --name.")
    with sys.stdin.buffer if path == "-" else Path(path).open("rb") as file:
        content = file.read(LARGEST_ATTACHMENT + 1)
    if presence.is_inside_a_turn():
        from claimboard.cli.repository.attachable import vetted_in_a_turn  # Slow to load.

        content = vetted_in_a_turn(Path(path), content)
    task = task or next(iter(named), None) or os.environ.get("CLAIMBOARD_TASK") or None
    with session.connect() as client:
        attached = client.attach(name or Path(path).name, content, **session.given(taskId=task))
    report(
        attached, as_json, f"Attached {attached['name']} to {attached['key']} as {attached['attachmentId']}."
    )


@commands.command()
@click.argument("task", metavar="[TASK]", required=False, help="By default, every task.")
@options.limit(50)
@options.as_json
def attachments(task: str | None, limit: int, as_json: bool) -> None:
    """List attachments, newest first."""
    listed = session.pages("list_attachments", ("attachments",), limit, taskId=task)
    if as_json:
        return print_json(listed)
    rows = (
        (each["attachmentId"], each["key"], each["name"], each["size"], each["byName"], when(each["at"]))
        for each in listed["attachments"]
    )
    table(("id", "key", "name", "bytes", "by", "when"), rows, "No attachments.")
    quota = listed["quota"]
    return note(f"The workspace uses {quota['usedBytes'] / 2**20:.1f} of {quota['mostBytes'] / 2**20:g} MiB.")


@commands.command()
@attachment
@click.option("--output", "-o", type=click.Path(path_type=Path), help="By default, standard output.")
def fetch(id: str, output: Path | None) -> None:
    """Write an attachment to a file or a pipe."""
    if output is None and sys.stdout.isatty():
        raise click.UsageError(
            "A terminal might obey what the file holds. Pass --output FILE, or use a pipe."
        )
    with session.connect() as client:
        content = client.fetch(id)
    if output:
        output.write_bytes(content)
        say(f"Wrote {len(content):,} bytes to {click.format_filename(output)}.")
    else:
        sys.stdout.buffer.write(content)


@commands.command()
@attachment
@options.as_json
def detach(id: str, as_json: bool) -> None:
    """Delete an attachment for good."""
    removed = session.call("remove_attachment", attachmentId=id)
    report(removed, as_json, f"Removed {removed['name']} from {removed['key']}.")
