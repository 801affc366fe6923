"""Files that may hold a secret, and where the command keeps its own."""

import os
from pathlib import Path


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


def own_folders() -> list[Path]:
    """Where the logins, the runners' state and a server's data are."""
    from platformdirs import user_data_path

    named = os.environ.get("CLAIMBOARD_DATA_DIR")
    usual = [config_dir(), state_dir().parent, user_data_path("claimboard")]
    return [*usual, Path(named).expanduser()] if named else usual


def write_private(path: Path, content: str | bytes) -> None:
    """Replaces a file in one step with one that only this user can read. A link to it stays a link."""
    from tempfile import NamedTemporaryFile

    path = path.resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=".", delete=False) as draft:
        draft.write(content.encode() if isinstance(content, str) else content)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)
