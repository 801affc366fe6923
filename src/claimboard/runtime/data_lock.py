"""The lock that `claimboard serve` holds on its data directory."""

from filelock import FileLock, Timeout

from claimboard.board.basics.refusals import CannotStart
from claimboard.board.basics.settings import Settings

NAME = "serve.lock"


def lock_data_dir(settings: Settings) -> FileLock:
    lock = FileLock(settings.private_data_dir() / NAME, mode=0o600)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise CannotStart(
            f"Claimboard is already running on the data directory {settings.data_dir}. "
            "Stop it first, or pass another --data-dir."
        ) from None
    return lock


def is_locked(settings: Settings) -> bool:
    if not (settings.data_dir / NAME).exists():  # A worker on PostgreSQL may have no such directory.
        return False
    try:
        lock_data_dir(settings).release()
    except CannotStart:
        return True
    return False
