"""A Temporal worker alone: the same as `claimboard worker`."""

from cli.commands.server import worker

if __name__ == "__main__":
    worker()
