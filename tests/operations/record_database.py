"""`make fixture`: keeps a database of this release, which test_upgrades.py then takes to each later schema."""

import gzip
import tempfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from claimboard.board.basics.settings import Settings
from claimboard.board.service import Board
from claimboard.board.storage.migrate import migrate
from claimboard.runtime import backups
from tests.operations.everything import SETTINGS, fill
from tests.support.workspace import Clock, Workspace

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        settings = Settings(data_dir=scratch, database_url=None, **SETTINGS)
        file = Path(scratch) / "backup.db"
        with closing(Board(settings, Clock())) as board:
            migrate(board.database)
            fill(Workspace(board, name="default"), "heirloom")
            backups.back_up(board.database, file)
        kept = Path(__file__).with_name("databases") / f"{version('claimboard')}.db.gz"
        kept.write_bytes(gzip.compress(file.read_bytes(), mtime=0))
