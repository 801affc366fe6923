"""Showing CMD's output as it comes."""

import codecs
import io
import os
from contextlib import suppress
from typing import TextIO

from claimboard.cli.output import plain


class Echo:
    """A pipe or file gets the very bytes. A terminal gets plain text, since CMD may repeat anybody's words."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        # A chunk may end inside a character. A carriage return, which could hide a line, begins a new one.
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8")("replace"), True)

    def write(self, chunk: bytes) -> None:
        """An empty chunk is the end."""
        with suppress(OSError):  # Whoever watched has left, and the work goes on.
            if self._stream.isatty():
                text = plain(self._decoder.decode(chunk, final=not chunk))
                chunk = text.encode(self._stream.encoding, "backslashreplace")
            while chunk:
                chunk = chunk[os.write(self._stream.fileno(), chunk) :]
