"""The admin commands that get a person in."""

from typing import Annotated

import typer

from cli.admin import WorkspaceName, opened
from cli.output import note, say, table
from cli.server import DataDir

commands = typer.Typer()


@commands.command()
def link(
    person: Annotated[str | None, typer.Option(metavar="NAME", show_default="the owner")] = None,
    workspace: WorkspaceName = "default",
    data_dir: DataDir = None,
) -> None:
    """Print a one-time link at which a person chooses a new password. In a new workspace it creates the owner."""
    from board.accounts import recovery

    with opened(data_dir) as board:
        say(recovery.password_link(board, workspace, person).url)
        note("Open it within a day. It works once. If the server has another address, change that part.")


@commands.command()
def owner(name: str, workspace: WorkspaceName = "default", data_dir: DataDir = None) -> None:
    """Make another person the owner. The earlier owner stays a member."""
    from board.accounts import recovery

    with opened(data_dir) as board:
        say(f"{recovery.make_owner(board, workspace, name).name} is now the owner.")


@commands.command()
def people(data_dir: DataDir = None) -> None:
    """List the people of every workspace."""
    from board.accounts import recovery

    with opened(data_dir) as board:
        rows = [
            [place, name, "owner" if owns else "member"] for place, name, owns in recovery.everybody(board)
        ]
        table(["Workspace", "Name", "Role"], rows)
