"""Reading what runners' commands said and did."""

import time
from collections.abc import Callable, Iterator
from typing import Any

import click

from claimboard.cli import lookups, options, session
from claimboard.cli.output import note, print_json, say
from claimboard.cli.patience import Patient
from claimboard.cli.prose import Json
from claimboard.cli.refusals import refusal

commands = click.Group()
Call = Callable[..., Any]

POLL_SECONDS = 0.5
FOLDED = ("tool", "result", "thinking")
LONGEST_FOLDED_LINE = 200
MARKS = {"tool": "> ", "result": "  < ", "thinking": "(thinking) ", "note": "-- ", "gap": "-- "}


@commands.command()
@click.argument("id", metavar="TASK", help="A key like T-42, or the id of a task, run or thread.")
@click.option("--follow", "-f", is_flag=True, help="Go on printing until the run or thread has ended.")
@click.option("--run", "attempt", type=click.IntRange(min=1), metavar="N", help="That run, not the latest.")
@click.option("--sender", is_flag=True, help="Of a thread: what its sender did with the result.")
@click.option("--full", is_flag=True, help="Print all of each tool call, result and thought.")
@options.as_json
def logs(id: str, follow: bool, attempt: int | None, sender: bool, full: bool, as_json: bool) -> None:
    """Print what an agent said and did in a task's run, or in a thread."""
    if sender and not id.startswith("thr_"):
        raise click.UsageError("--sender needs a thread's id.")
    if attempt and id.startswith(("thr_", "run_")):
        raise click.UsageError("--run needs a task.")
    with session.connect() as client:
        client.call("whoami")  # A wrong address is an error, and only a later outage is waited out.
        call = Patient(client).call if follow else client.call
        if id.startswith("thr_"):
            entries = _entries(call, "get_thread_log", follow, threadId=id, ofSender=sender)
        else:
            run_ids = [id] if id.startswith("run_") else _runs(call, id, attempt, follow)
            entries = (each for run in run_ids for each in _entries(call, "get_run_log", follow, runId=run))
        entry = None
        for entry in entries:
            print_json(entry, indent=None) if as_json else say(_shown(entry, full))
    if entry is None:
        note("Nothing is logged. A runner logs what its command says and does, and that is kept for 30 days.")


def _runs(call: Call, task: str, attempt: int | None, follow: bool) -> Iterator[str]:
    """The run that is meant. To follow is also to wait for a first run, and to go on with any that has begun since."""
    if attempt:
        found = (run for run in lookups.newest_first(call, task, "runs") if run["attempt"] == attempt)
        if not (run := next(found, None)):
            raise refusal("not_found", f"{task} has no run {attempt}.", "`claimboard show` lists its runs.")
        yield run["runId"]
        return
    record = call("get_task", id=task, limit=1)
    if follow and _awaits_a_run(record):
        note("Waiting for its first run.")
    while follow and _awaits_a_run(record):
        time.sleep(2 * POLL_SECONDS)
        record = call("get_task", id=task, limit=1)
    runs = record["runs"]
    while runs:
        run = runs[0]
        note(f"Run {run['attempt']}, by {run['agentName']}:")
        yield run["runId"]
        latest = call("get_task", id=task)["runs"] if follow else []
        runs = [later for later in latest if later["attempt"] > run["attempt"]]


def _awaits_a_run(record: Json) -> bool:
    return not record["runs"] and record["task"]["status"] not in ("done", "dropped")


def _entries(call: Call, operation: str, follow: bool, **which: object) -> Iterator[Json]:
    cursor = None
    while True:
        page = call(operation, **which, cursor=cursor)
        yield from page["entries"]
        cursor = page["nextCursor"]
        if not (page["more"] or (follow and cursor)):
            return
        if not page["more"]:
            time.sleep(POLL_SECONDS)


def _shown(entry: Json, full: bool) -> str:
    text: str = entry["text"]
    if entry["kind"] in FOLDED and not full:
        first, *rest = text.strip().split("\n")
        text = first[:LONGEST_FOLDED_LINE] + ("…" if len(first) > LONGEST_FOLDED_LINE else "")
        text += f" (+{len(rest):,} line{'s' * (len(rest) > 1)})" if rest else ""
    mark = MARKS.get(entry["kind"], "")
    return mark + text.replace("\n", "\n" + " " * len(mark))
