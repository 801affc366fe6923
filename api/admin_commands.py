"""`claimboard admin` commands that work as they are pasted, in any terminal on the server's machine."""

import shlex
import sys
from pathlib import Path

from claimboard.board.service import Board


def command(board: Board, *arguments: str) -> str:
    """The program may not be on that terminal's path, nor the data in the usual place."""
    program = [str(Path(sys.argv[0]).absolute()), "admin", *arguments]
    if not board.settings.database_url:
        return shlex.join([*program, "--data-dir", str(board.settings.data_dir)])
    if file := board.database.file:
        return f"CLAIMBOARD_DATABASE_URL={shlex.quote(f'sqlite:///{file}')} {shlex.join(program)}"
    # PostgreSQL's address may hold a password.
    return f"{shlex.join(program)}  # with the server's CLAIMBOARD_DATABASE_URL set"
