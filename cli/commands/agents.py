"""Listing and managing the agents."""

from typing import Annotated

import typer

from cli import lookups, session
from cli.arguments import Agent, AsJson, Limit
from cli.output import note, print_json, report, table, when

commands = typer.Typer()
agents = typer.Typer()
commands.add_typer(agents, name="agents")


@agents.callback(invoke_without_command=True)
def list_agents(context: typer.Context, limit: Limit = 100, as_json: AsJson = False) -> None:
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
            "listening" if each["listening"] else when(each["lastSeen"]),
            each["description"],
        )
        for each in listed["agents"]
    )
    return table(
        ("id", "name", "seen", "description"), rows, "There are none. `claimboard agents add NAME` adds one."
    )


@agents.command()
def add(name: str, as_json: AsJson = False) -> None:
    """Add an agent, and print its token this once."""
    created = session.call("create_agent", name=name)
    note(f"Added {created['name']}, with the id {created['agentId']}.")
    report(created, as_json, created["token"])


@agents.command()
def edit(
    agent: Agent,
    name: str | None = None,
    description: str | None = None,
    attended: Annotated[
        bool | None, typer.Option(help="A person sits at it, so it may start new trees.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Rename or describe an agent."""
    changes = {"name": name, "description": description, "attended": attended}
    report(session.call("update_agent", id=lookups.agent_id(agent), **changes), as_json, "Saved.")


@agents.command()
def remove(
    agent: Agent, yes: Annotated[bool, typer.Option("--yes", "-y")] = False, as_json: AsJson = False
) -> None:
    """Remove an agent, and end its tokens."""
    if not yes:
        typer.confirm(f"Remove {agent}? This cannot be undone.", abort=True, err=True)
    report(session.call("remove_agent", id=lookups.agent_id(agent)), as_json, "Removed.")
