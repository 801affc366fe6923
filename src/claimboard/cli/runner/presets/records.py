"""A program's own record of a conversation, which has figures that its stream lacks."""

import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from claimboard.cli.prose import Json


class Record:
    """A file of JSON lines that grows. No program promises its shape, so what cannot be read is passed over."""

    def __init__(self, find: Callable[[], Path | None]) -> None:
        self._find = find
        self._file: Path | None = None
        self._read_to = 0

    def read_on(self, take: Callable[[Json], None]) -> None:
        with suppress(OSError):
            self._file = self._file or self._find()
            if not self._file:
                return
            with self._file.open("rb") as file:
                file.seek(self._read_to)
                for line in file:
                    if not line.endswith(b"\n"):
                        return
                    self._read_to += len(line)
                    with suppress(ValueError, LookupError, TypeError, AttributeError):
                        take(json.loads(line))
