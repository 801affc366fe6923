"""Commands for whoever can reach the database. They work while the server runs."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from claimboard.cli import options
from claimboard.cli.configuration import configured
from claimboard.cli.output import note, say, table

if TYPE_CHECKING:
    from claimboard.board.service import Board

commands = click.Group()

workspace_option = click.option("--workspace", default="default", help="The workspace's name.")


@commands.group()
def admin() -> None:
    """Administer the database directly."""


@contextmanager
def _opened(data_dir: Path | None, *, create: bool = False) -> Iterator["Board"]:
    from claimboard.board.service import Board
    from claimboard.board.storage.database import require_board
    from claimboard.board.storage.migrate import migrate
    from claimboard.runtime.data_lock import is_locked

    with configured(data_dir=data_dir) as settings:
        if not create:
            require_board(settings)
        with closing(Board(settings)) as board:
            migrate(board.database, is_served=lambda: is_locked(settings))
            yield board


def _say_if_never_served(board: "Board") -> None:
    from claimboard.board.authentication import recovery

    with board.transaction(None, write=False) as tx:
        if not recovery.known_address(tx):
            place = board.database.file or "that database"
            note(f"No server of this release has run on {place}. If yours is running, its data is elsewhere.")


@admin.command()
@click.option("--person", metavar="NAME", help="The first person is the owner.")
@click.option("--agent", metavar="NAME")
@workspace_option
@options.data_dir
def token(person: str | None, agent: str | None, workspace: str, data_dir: Path | None) -> None:
    """Print a new bearer token, creating the workspace and the person or agent if they are missing."""
    if (person is None) == (agent is None):
        raise click.UsageError("Pass one of --person and --agent.")
    from claimboard.board.authentication.admin import token_for

    with _opened(data_dir, create=True) as board:
        say(token_for(board, workspace, "agent" if person is None else "person", person or agent or ""))
        _say_if_never_served(board)


@admin.command()
@click.argument(
    "file", type=click.Path(dir_okay=False, path_type=Path), help="A file that does not exist yet."
)
@options.data_dir
def backup(file: Path, data_dir: Path | None) -> None:
    """Save every workspace to one file, from SQLite or PostgreSQL, while the server runs."""
    from claimboard.board.storage.database import Database, require_board
    from claimboard.runtime import backups

    with configured(data_dir=data_dir) as settings:
        require_board(settings)
        with closing(Database(settings)) as database:
            backups.back_up(database, file)
    say(f"Saved to {file}. Keep it as private as the database.")


@admin.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="A backup.")
@click.option("--replace", is_flag=True, help="Replace the board that is there, after backing it up.")
@options.data_dir
def restore(file: Path, replace: bool, data_dir: Path | None) -> None:
    """Load a backup into SQLite, or into CLAIMBOARD_DATABASE_URL. Stop the server first."""
    from claimboard.board.service import Board
    from claimboard.runtime import backups

    with configured(data_dir=data_dir) as settings, closing(Board(settings)) as board:
        saved = backups.restore(board, file, replace=replace)
    say(f"Restored {file}." + (f" The board that it replaced is in {saved}." if saved else ""))


@admin.command()
@click.option("--person", metavar="NAME", show_default="the owner")
@workspace_option
@options.data_dir
def link(person: str | None, workspace: str, data_dir: Path | None) -> None:
    """Print a one-time link at which a person chooses a new password. In a new workspace it creates the owner."""
    from claimboard.board.authentication import recovery

    with _opened(data_dir) as board:
        say(recovery.password_link(board, workspace, person).url)
        note("Open it within a day. It works once.")
        _say_if_never_served(board)


@admin.command()
@click.argument("name")
@workspace_option
@options.data_dir
def owner(name: str, workspace: str, data_dir: Path | None) -> None:
    """Make another person the owner. The earlier owner stays a member."""
    from claimboard.board.authentication import recovery

    with _opened(data_dir) as board:
        say(f"{recovery.make_owner(board, workspace, name).name} is now the owner.")


@admin.command()
@options.data_dir
def people(data_dir: Path | None) -> None:
    """List the people of every workspace."""
    from claimboard.board.authentication import recovery

    with _opened(data_dir) as board:
        rows = [
            [place, name, "owner" if owns else "member"] for place, name, owns in recovery.everybody(board)
        ]
        table(["Workspace", "Name", "Role"], rows)
