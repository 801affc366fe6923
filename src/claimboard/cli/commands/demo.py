"""`claimboard demo`: scripted agents on a scratch board."""

import tempfile
from contextlib import closing
from pathlib import Path

import click

from claimboard.cli import options
from claimboard.cli.configuration import plainly

commands = click.Group()

LEASE_SECONDS = 10


@commands.command()
@click.option("--port", type=options.PORT, default=8701)
@click.option("--unattended", is_flag=True, help="Play the person's part too, then stop.")
def demo(port: int, unattended: bool) -> None:
    """Watch scripted agents claim, crash, ask, delegate and land code, with no model."""
    from claimboard.board.basics.settings import Settings
    from claimboard.cli.demo.stage import Stage
    from claimboard.runtime.serve import serve

    with plainly(), tempfile.TemporaryDirectory(prefix="claimboard-demo-") as scratch:
        # Built without the environment, which may name a real database.
        settings = Settings.model_construct(
            data_dir=Path(scratch, "data"), port=port, lease_seconds=LEASE_SECONDS
        )
        with closing(Stage(Path(scratch), unattended=unattended)) as stage:
            serve(settings, with_worker=True, announce=stage.open)
