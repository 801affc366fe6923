"""The commands that run the server's processes."""

from pathlib import Path

import click

from claimboard.cli import options
from claimboard.cli.configuration import configured

commands = click.Group()


@commands.command()
@options.data_dir
@click.option("--host", show_default="127.0.0.1", help="The address to listen on.")
@click.option("--port", type=options.PORT, show_default="8700")
@click.option("--worker/--no-worker", default=True, help="Also run a Temporal worker.")
def serve(data_dir: Path | None, host: str | None, port: int | None, worker: bool) -> None:
    """Run everything on this machine: API, web, worker, SQLite, and Temporal with its UI."""
    from claimboard.runtime.serve import serve

    with configured(data_dir=data_dir, host=host, port=port) as settings:
        serve(settings, with_worker=worker)


@commands.command()
@options.data_dir
def worker(data_dir: Path | None) -> None:
    """Run a Temporal worker alone."""
    from claimboard.runtime.lone_worker import run_worker

    with configured(data_dir=data_dir) as settings:
        run_worker(settings)
