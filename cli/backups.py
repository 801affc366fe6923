"""`claimboard admin backup` and `restore`."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from cli.server import DataDir, configured

commands = typer.Typer()


@commands.command()
def backup(
    file: Annotated[Path, typer.Argument(help="A file that does not exist yet.", dir_okay=False)],
    data_dir: DataDir = None,
) -> None:
    """Save every workspace to one file, from SQLite or PostgreSQL, while the server runs."""
    from board.storage.database import Database
    from runtime import backups

    with configured(data_dir=data_dir) as settings, closing(Database(settings)) as database:
        backups.back_up(database, file)
    typer.echo(f"Saved to {file}. Keep it as private as the database.")


@commands.command()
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
    typer.echo(f"Restored {file}." + (f" The board that it replaced is in {saved}." if saved else ""))
