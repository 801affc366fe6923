"""The commands that run the server's processes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from board.settings import Settings

commands = typer.Typer()

DataDir = Annotated[
    Path | None, typer.Option(help="Where the data lives.", show_default="your user data directory")
]


@contextmanager
def plainly() -> Iterator[None]:
    """Ends with a plain message when the problem is one that the user can mend."""
    from board.refusals import CannotStart, Refusal

    try:
        yield
    except (CannotStart, Refusal) as problem:
        typer.echo(f"claimboard: {problem}", err=True)
        raise typer.Exit(1) from None


@contextmanager
def configured(**options: Any) -> Iterator["Settings"]:
    """The settings, with these options over the environment."""
    from pydantic import ValidationError

    from board.refusals import CannotStart
    from board.settings import Settings

    with plainly():
        try:
            settings = Settings(**{name: value for name, value in options.items() if value is not None})
        except ValidationError as error:
            faults = (
                f"CLAIMBOARD_{str(fault['loc'][0]).upper()}: {fault['msg']}." for fault in error.errors()
            )
            raise CannotStart(" ".join(faults)) from None
        yield settings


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
