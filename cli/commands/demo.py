"""`claimboard demo`: scripted agents on a scratch board."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from cli.configuration import plainly

commands = typer.Typer()

LEASE_SECONDS = 10


@commands.command()
def demo(
    port: Annotated[int, typer.Option(min=1, max=65_535)] = 8701,
    unattended: Annotated[
        bool, typer.Option("--unattended", help="Play the person's part too, then stop.")
    ] = False,
) -> None:
    """Watch scripted agents claim, crash, ask, delegate and be reviewed, with no model."""
    from board.settings import Settings
    from cli.demo.stage import Stage
    from runtime.serve import serve

    with plainly(), tempfile.TemporaryDirectory(prefix="claimboard-demo-") as scratch:
        # Built without the environment, which may name a real database.
        settings = Settings.model_construct(data_dir=Path(scratch), port=port, lease_seconds=LEASE_SECONDS)
        serve(settings, with_worker=True, announce=Stage(unattended=unattended).open)
