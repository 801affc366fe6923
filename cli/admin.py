"""Commands for whoever can reach the database. They work while the server runs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.server import DataDir, configured

if TYPE_CHECKING:
    from board.service import Board

commands = typer.Typer(help="Administer the database directly.", no_args_is_help=True)

WorkspaceName = Annotated[str, typer.Option(help="The workspace's name.")]


@contextmanager
def opened(data_dir: Path | None) -> Iterator["Board"]:
    from board.service import Board
    from board.storage.migrate import migrate

    with configured(data_dir=data_dir) as settings, closing(Board(settings)) as board:
        migrate(board.database)
        yield board


@commands.command()
def token(
    person: Annotated[str | None, typer.Option(metavar="NAME", help="The first person is the owner.")] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    workspace: WorkspaceName = "default",
    data_dir: DataDir = None,
) -> None:
    """Print a new bearer token, creating the workspace and the person or agent if they are missing."""
    if (person is None) == (agent is None):
        raise typer.BadParameter("Pass one of --person and --agent.")
    from board import admin

    with opened(data_dir) as board:
        typer.echo(
            admin.token_for(board, workspace, "agent" if person is None else "person", person or agent or "")
        )
