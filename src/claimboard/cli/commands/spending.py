"""What the work costs, its limits, and pausing it."""

from typing import Any

import click

from claimboard.cli import options, session
from claimboard.cli.output import note, one_line, print_json, report, table, when
from claimboard.cli.prose import Json

commands = click.Group()

scope = options.together(
    click.option("--project", "-p", help="Only this project."),
    click.option("--agent", "agentId", metavar="AGENT", help="Only this agent, by its name or id."),
)


def _scope_of(control: Json) -> str:
    if control["agentId"]:
        return f"agent {control['agentName']}"
    return f"project {control['project']}" if control["project"] else "workspace"


@commands.command()
@scope
@click.option("--now", is_flag=True, help="Also stop the turns that are running. Their work is kept.")
@options.as_json
def pause(as_json: bool, now: bool, **where: str | None) -> None:
    """Start no more work, until `resume`."""
    paused = session.call("pause_work", **session.given(**where), now=now)
    then = f"{paused['stoppedTurns']} running turn(s) were stopped." if now else "Running turns finish."
    report(paused, as_json, one_line(f"The {_scope_of(paused)} is paused. {then}"))


@commands.command()
@scope
@options.as_json
def resume(as_json: bool, **where: str | None) -> None:
    """End a pause."""
    resumed = session.call("resume_work", **session.given(**where))
    report(resumed, as_json, one_line(f"The {_scope_of(resumed)} is not paused."))
    for other in session.call("list_controls")["controls"]:
        if other["stopsWork"]:
            note(one_line(f"Still stopped: {other['stopsWork']}"))


@commands.command()
@click.option("--by", type=click.Choice(["day", "task", "tree", "agent", "project", "model"]), default="day")
@click.option("--since", metavar="TIME", help=options.TIMES)
@options.limit(30)
@options.as_json
def usage(by: str, since: str | None, limit: int, as_json: bool) -> None:
    """Show tokens and cost."""
    used = session.pages("get_usage", ("rows",), limit, by=by, **session.given(since=since))
    if as_json:
        return print_json(used)
    rows = (
        (
            row["key"] or "none",
            row["name"],
            row["inputTokens"],
            row["cachedTokens"],
            row["outputTokens"],
            row["cost"],
        )
        for row in used["rows"]
    )
    table(("key", "name", "input", "cached", "output", "cost"), rows, "No usage has been reported.")
    if used["rows"]:
        note(f"In all: {used['cost']}.")
    return None


def _dollars(_: click.Context, __: click.Parameter, given: str | None) -> Any:
    return given and given.strip().removeprefix("$").lower()


@commands.command()
@scope
@click.option("--per-day", "usdPerDay", metavar="USD", callback=_dollars, help="Dollars, or `none`.")
@click.option("--per-task", "usdPerTask", metavar="USD", callback=_dollars, help="Dollars, or `none`.")
@options.as_json
def limit(as_json: bool, **given: str | None) -> None:
    """Set a spend limit, or list the limits and pauses."""
    arguments = session.given(**given)
    if amounts := arguments.keys() & {"usdPerDay", "usdPerTask"}:
        removed = {name: None for name in amounts if arguments[name] == "none"}
        with session.connect() as client:
            client.call("set_spend_limit", **arguments | removed)
    listed = session.call("list_controls")
    if as_json:
        return print_json(listed)
    rows = (
        (_scope_of(each), each["usdPerDay"], each["usdPerTask"], each["today"]["cost"], each["stopsWork"])
        for each in listed["controls"]
    )
    return table(
        ("for", "a day", "a task", "today", "stopped"), rows, "There is no limit, and nothing is paused."
    )


@commands.command()
@options.as_json
def runners(as_json: bool) -> None:
    """List the runners, with what each does or why it is idle."""
    listed = session.call("list_runners")
    if as_json:
        return print_json(listed)
    rows = (
        (
            each["agentName"],
            each["machine"],
            each["state"].replace("_", " "),
            ", ".join(
                f"{turn['kind']} {turn['key'] or turn['threadId'] or ''}".strip() for turn in each["turns"]
            ),
            each["why"],
            when(each["until"]),
        )
        for each in listed["runners"]
    )
    return table(("agent", "machine", "state", "turns", "why", "until"), rows, "No runner is listening.")
