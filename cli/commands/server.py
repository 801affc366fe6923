"""The commands that run the server's processes."""

from typing import Annotated

import typer

from cli.arguments import DataDir
from cli.configuration import configured

commands = typer.Typer()


@commands.command()
def serve(
    data_dir: DataDir = None,
    host: Annotated[
        str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65_535, show_default="8700")] = None,
    worker: Annotated[bool, typer.Option(help="Also run a Temporal worker.")] = True,
) -> None:
    """Run everything on this machine: API, web, worker, SQLite, and Temporal with its UI."""
    from runtime.serve import serve

    with configured(data_dir=data_dir, host=host, port=port) as settings:
        serve(settings, with_worker=worker)


@commands.command()
def worker(data_dir: DataDir = None) -> None:
    """Run a Temporal worker alone."""
    from runtime.lone_worker import run_worker

    with configured(data_dir=data_dir) as settings:
        run_worker(settings)
