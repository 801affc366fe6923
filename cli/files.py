"""Files that may hold a secret, and where the command keeps its own."""

import json
import os
import sys
from pathlib import Path
from typing import Any

from cli.refusals import refusal


def config_dir() -> Path:
    from platformdirs import user_config_path

    return user_config_path("claimboard")


def state_dir(*parts: str) -> Path:
    """A private folder for what outlives a process, such as a result that is not yet delivered."""
    from platformdirs import user_state_path

    root = user_state_path("claimboard") / "client"
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = root.joinpath(*parts)
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def write_private(path: Path, text: str) -> None:
    """Replaces a file in one step with one that only this user can read. A link to it stays a link."""
    from tempfile import NamedTemporaryFile

    path = path.resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, prefix=".", delete=False) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)


def text_or_input(given: str) -> str:
    """An argument's text, where `-` stands for standard input."""
    if given != "-":
        return given
    try:
        return sys.stdin.buffer.read().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise refusal("invalid_argument", "The input is not UTF-8.", "Convert it, and try again.") from None


def json_argument(text: str, what: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        hint = "Put it in single quotes, so that the shell keeps its double ones."
        raise refusal("invalid_argument", f"{what} must be JSON ({error}).", hint) from None
