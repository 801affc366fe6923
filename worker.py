"""A Temporal worker alone: the same as `claimboard worker`."""

from claimboard.cli.commands.server import worker

if __name__ == "__main__":
    worker()
