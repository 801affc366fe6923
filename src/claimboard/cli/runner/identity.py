"""The name by which the server knows one `claimboard agent`."""

import fcntl
import itertools
import socket
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def runner_id(folder: Path) -> Iterator[tuple[str, int]]:
    """The id of a runner that is gone, if there is one, for the server hands that one's turns over at once.

    So its commands must be gone too. Each keeper holds the lock that comes with the id, and this waits for them.
    """
    for number in itertools.count():
        with (
            (folder / f"{number}.runner").open("a+") as file,
            (folder / f"{number}.keepers").open("a") as lock,
        ):
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                continue
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not file.tell():
                file.write(uuid.uuid4().hex)
            file.seek(0)
            # A copy of the folder elsewhere is another runner.
            yield f"{socket.gethostname()[:64]}-{file.read()}", lock.fileno()
            return
