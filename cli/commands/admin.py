"""Commands for whoever can reach the database. They work while the server runs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.arguments import DataDir
from cli.configuration import configured
from cli.output import note, say, table

if TYPE_CHECKING:
    from board.service import Board

commands = typer.Typer()
admin = typer.Typer(help="Administer the database directly.", no_args_is_help=True)
commands.add_typer(admin, name="admin")

WorkspaceName = Annotated[str, typer.Option(help="The workspace's name.")]


@contextmanager
def _opened(data_dir: Path | None) -> Iterator["Board"]:
    from board.service import Board
    from board.storage.migrate import migrate

    with configured(data_dir=data_dir) as settings, closing(Board(settings)) as board:
        migrate(board.database)
        yield board


@admin.command()
def token(
    person: Annotated[str | None, typer.Option(metavar="NAME", help="The first person is the owner.")] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME")] = None,
    workspace: WorkspaceName = "default",
    data_dir: DataDir = None,
) -> None:
    """Print a new bearer token, creating the workspace and the person or agent if they are missing."""
    if (person is None) == (agent is None):
        raise typer.BadParameter("Pass one of --person and --agent.")
    from board.admin import token_for

    with _opened(data_dir) as board:
        say(token_for(board, workspace, "agent" if person is None else "person", person or agent or ""))


@admin.command()
def backup(
    file: Annotated[Path, typer.Argument(help="A file that does not exist yet.", dir_okay=False)],
    data_dir: DataDir = None,
) -> None:
    """Save every workspace to one file, from SQLite or PostgreSQL, while the server runs."""
    from board.storage.database import Database
    from runtime import backups

    with configured(data_dir=data_dir) as settings, closing(Database(settings)) as database:
        backups.back_up(database, file)
    say(f"Saved to {file}. Keep it as private as the database.")


@admin.command()
def restore(
    file: Annotated[Path, typer.Argument(help="A backup.", exists=True, dir_okay=False)],
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace the board that is there, after backing it up.")
    ] = False,
    data_dir: DataDir = None,
) -> None:
    """Load a backup into SQLite, or into CLAIMBOARD_DATABASE_URL. Stop the server first."""
    from board.service import Board
    from runtime import backups

    with configured(data_dir=data_dir) as settings, closing(Board(settings)) as board:
        saved = backups.restore(board, file, replace=replace)
    say(f"Restored {file}." + (f" The board that it replaced is in {saved}." if saved else ""))


@admin.command()
def link(
    person: Annotated[str | None, typer.Option(metavar="NAME", show_default="the owner")] = None,
    workspace: WorkspaceName = "default",
    data_dir: DataDir = None,
) -> None:
    """Print a one-time link at which a person chooses a new password. In a new workspace it creates the owner."""
    from board.accounts import recovery

    with _opened(data_dir) as board:
        say(recovery.password_link(board, workspace, person).url)
        note("Open it within a day. It works once. If the server has another address, change that part.")


@admin.command()
def owner(name: str, workspace: WorkspaceName = "default", data_dir: DataDir = None) -> None:
    """Make another person the owner. The earlier owner stays a member."""
    from board.accounts import recovery

    with _opened(data_dir) as board:
        say(f"{recovery.make_owner(board, workspace, name).name} is now the owner.")


@admin.command()
def people(data_dir: DataDir = None) -> None:
    """List the people of every workspace."""
    from board.accounts import recovery

    with _opened(data_dir) as board:
        rows = [
            [place, name, "owner" if owns else "member"] for place, name, owns in recovery.everybody(board)
        ]
        table(["Workspace", "Name", "Role"], rows)
