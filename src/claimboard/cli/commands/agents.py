"""Listing and managing the agents."""

from typing import Any

import click

from claimboard.cli import lookups, options, session
from claimboard.cli.output import note, one_line, print_json, report, table, when

commands = click.Group()


@commands.group(invoke_without_command=True)
@options.limit(100)
@options.as_json
@click.pass_context
def agents(context: click.Context, limit: int, as_json: bool) -> None:
    """List the agents, or add, edit or remove one."""
    if context.invoked_subcommand:
        return None
    listed = session.pages("agent_list", ("agents",), limit)
    if as_json:
        return print_json(listed)
    rows = (
        (
            each["id"],
            each["name"],
            each["state"].replace("_", " "),
            when(each["lastSeen"]),
            each["description"],
        )
        for each in listed["agents"]
    )
    table(
        ("id", "name", "state", "seen", "description"),
        rows,
        "There are none. `claimboard agents add NAME` adds one.",
    )
    for each in listed["agents"]:
        if each["why"]:
            note(one_line(f"{each['name']}: {each['why']}"))
    return None


@agents.command()
@click.argument("name")
@options.as_json
def add(name: str, as_json: bool) -> None:
    """Add an agent, and print its token this once."""
    created = session.call("create_agent", name=name)
    note(f"Added {created['name']}, with the id {created['agentId']}.")
    report(created, as_json, created["token"])


@agents.command()
@options.agent
@click.option("--name")
@click.option("--description")
@click.option(
    "--attended/--no-attended", default=None, help="A person sits at it, so it may start new trees."
)
@options.as_json
def edit(agent: str, as_json: bool, **changes: Any) -> None:
    """Rename or describe an agent."""
    report(session.call("update_agent", id=lookups.agent_id(agent), **changes), as_json, "Saved.")


@agents.command()
@options.agent
@click.option("--yes", "-y", is_flag=True)
@options.as_json
def remove(agent: str, yes: bool, as_json: bool) -> None:
    """Remove an agent, and end its tokens."""
    if not yes:
        click.confirm(f"Remove {agent}? This cannot be undone.", abort=True, err=True)
    report(session.call("remove_agent", id=lookups.agent_id(agent)), as_json, "Removed.")
