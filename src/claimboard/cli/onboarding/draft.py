"""`claimboard.toml` while `init` fills it in. What a person wrote in it stays, comments too."""

import os
from pathlib import Path
from typing import Any

import tomlkit

from claimboard.cli.repository.clone import Clone
from claimboard.cli.repository.config import FILE, Config, parse

HEADING = "# How Claimboard's runners work here. They read this file from the tip of base.\n"


class Draft:
    def __init__(self, text: str | None, source: str = FILE) -> None:
        """Raises Refused, with the line, if the text is wrong."""
        self.is_new = text is None
        if text is not None:
            parse(text, source)
        self._document = tomlkit.parse(HEADING if text is None else text.removeprefix("\ufeff"))

    def set(self, **values: Any) -> None:
        """None takes a key out."""
        for key, value in values.items():
            if value is None:
                self._document.pop(key, None)
            elif self._document.get(key) != value:
                self._document[key] = value

    def get(self, key: str) -> Any:
        return self._document.unwrap().get(key)

    @property
    def text(self) -> str:
        return tomlkit.dumps(self._document)

    @property
    def config(self) -> Config:
        return parse(self.text)


def in_checkout(root: Path) -> str | None:
    return os.fsdecode((root / FILE).read_bytes()) if (root / FILE).is_file() else None


def on_base(clone: Clone, tip: str) -> str | None:
    if not clone.git("ls-tree", tip, "--", FILE):
        return None
    return os.fsdecode(clone.git.run("cat-file", "blob", f"{tip}:{FILE}").stdout)


def was_on_base(clone: Clone, tip: str, text: str) -> bool:
    """A checkout that is behind has such a text, which must not replace a later one."""
    blob = clone.git("hash-object", "--stdin", input=text)
    return blob in clone.git("log", "--format=", "--raw", "--no-abbrev", "-m", tip, "--", FILE).split()
