"""Real parts for the tests and the bench: PostgreSQL, a running server, and ways to call it."""

from pathlib import Path

ROOT = Path(__file__).parents[2]
