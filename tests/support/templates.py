"""Migrated databases to copy, since running every migration takes a third of a second."""

import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

from claimboard.board.basics.settings import Settings
from claimboard.board.storage.database import FILE_NAME, Database
from claimboard.board.storage.migrate import migrate


def migrate_at(url):
    with closing(Database(Settings(database_url=url))) as database:
        migrate(database)


@cache
def _empty_board():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, FILE_NAME)
        migrate_at(f"sqlite:///{file}")
        return file.read_bytes()


def with_schema(settings):
    """Gives the settings back. If they mean SQLite in a data directory that has no board, it now has an empty one."""
    if settings.database_url is None and not (file := settings.private_data_dir() / FILE_NAME).exists():
        file.touch(mode=0o600)
        file.write_bytes(_empty_board())
    return settings
