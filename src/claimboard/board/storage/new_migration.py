"""Drafts a migration from what changed in tables/: `make migration NAME="Add threads"`."""

import sys
import tempfile
from pathlib import Path

from alembic import command
from alembic.config import Config

from claimboard.board.basics.settings import Settings
from claimboard.board.storage.database import Database
from claimboard.board.storage.migrate import MIGRATIONS, migrate

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        database = Database(Settings(data_dir=Path(scratch), database_url=None))
        migrate(database)
        with database.engine.connect() as connection:
            config = Config(attributes={"connection": connection})
            config.set_main_option("script_location", str(MIGRATIONS))
            number = len(list(MIGRATIONS.glob("versions/*.py"))) + 1
            command.revision(config, sys.argv[1], autogenerate=True, rev_id=f"{number:04}")
