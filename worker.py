"""A Temporal worker alone: the same as `claimboard worker`."""

import typer

from cli.commands.server import worker

if __name__ == "__main__":
    typer.run(worker)
