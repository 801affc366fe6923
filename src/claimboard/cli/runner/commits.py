"""Which commit a turn made.

Git does not say which process made a commit. So a turn is credited only with those that were made while no other
turn, of any runner, was at work in the same checkout. Whenever a turn begins or ends, it settles who gets the commits
that were made since the last such moment.
"""

import fcntl
import hashlib
import re
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from claimboard.cli.files import state_dir
from claimboard.cli.prose import Json

# The entries of git's reflog that make a commit, as opposed to moving to one.
MADE_A_COMMIT = re.compile(r"(\w+) \S+ (commit|cherry-pick|revert|am:|rebase \((pick|squash)|.*: Merge made)")


@contextmanager
def last_made(turn_id: str) -> Iterator[list[Json]]:
    """Gives a list of artifacts, which afterwards holds the turn's last commit if it has one."""
    artifacts: list[Json] = []
    with ExitStack() as stack:
        own = None
        with suppress(OSError), _settled(folder := _folder()):  # A checkout may be read-only.
            path = folder / f"{Path(turn_id).name}.turn"
            own = stack.enter_context(path.open("w+"))
            fcntl.flock(own, fcntl.LOCK_EX)
        yield artifacts
        if own:
            with suppress(OSError), _settled(folder):  # The command may have removed it.
                artifacts += [{"kind": "commit", "uri": commit} for commit in own.read().split()]
                path.unlink()


def _folder() -> Path:
    """Inside the repository, where every user's runners find it. The turn may be about to make one."""
    if found := _git("rev-parse", "--absolute-git-dir"):
        return Path(found[0], "claimboard")
    return state_dir("checkouts", hashlib.sha256(bytes(Path.cwd())).hexdigest()[:16])


@contextmanager
def _settled(folder: Path) -> Iterator[None]:
    """No other turn begins or ends meanwhile."""
    folder.mkdir(exist_ok=True)
    with (folder / "reflog").open("a+", encoding="utf-8") as settled:
        fcntl.flock(settled, fcntl.LOCK_EX)
        settled.seek(0)
        earlier = settled.read().splitlines()
        reflog = _git("reflog", "--date=unix", "--format=%H %gd %gs", "--max-count=200")
        made = [
            found[1] for entry in reflog if entry not in earlier and (found := MADE_A_COMMIT.match(entry))
        ]
        at_work = list(folder.glob("*.turn"))
        if made and len(at_work) == 1:
            at_work[0].write_text(made[0])
        for turn in at_work:
            with suppress(BlockingIOError), turn.open() as file:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
                turn.unlink()  # Its runner was killed.
        settled.truncate(0)
        print(*reflog, sep="\n", file=settled)
        yield


def _git(*arguments: str) -> list[str]:
    """The lines that it prints. There are none without git, or outside a repository."""
    try:
        return subprocess.run(["git", *arguments], capture_output=True, errors="replace").stdout.splitlines()
    except OSError:
        return []
