"""Running `setup` and `verify`."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from claimboard.cli.prose import joined
from claimboard.cli.repository import sandbox
from claimboard.cli.repository.config import Config
from claimboard.cli.repository.trees import Tree
from claimboard.cli.runner.lease import Lease, Stopped
from claimboard.cli.runner.masking import BOARD_TOKEN, Mask

MOST_LOG_CHARACTERS = 9000  # The board takes 10,000, and the runner adds its own words.
MOST_SCANNED_FILES, MOST_SCANNED_BYTES = 100, 2**16
ASSIGNMENT = re.compile(r"""(?m)^\W*(?:export )?([\w.-]+)["']?[ \t]*[=:][ \t]*["']?(.+?)["']?,?\s*$""")
ENDED = {
    "overran": "It ran past its time limit, and was ended.",
    "too_much_output": "Its output passed 1 GiB.",
}


@dataclass(frozen=True)
class Ran:
    passed: bool
    log: str


def run(tree: Tree, line: str, timeout: float, lease: Lease) -> Ran:
    """Runs a line of shell at the top of the tree. Raises Stopped if the turn ends first, since that is no verdict."""
    without_the_board = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("CLAIMBOARD_") and not re.search(BOARD_TOKEN, value)
    }
    environment, hiding = sandbox.environment(tree, without_the_board), Mask(secrets(tree))
    process = lease.process(locks=[tree.lock])
    command = ["/bin/sh", "-c", f"exec 2>&1; {line}"]
    code = process.run(command, "", environment, timeout, sandbox.where(tree))
    if process.stopped_for and process.stopped_for not in ENDED:
        raise Stopped(process.stopped_for)
    if code:
        lease.check()  # A supervisor that stops the runner may have signalled this process too.
    ending = ENDED.get(process.stopped_for or "", f"It exited with code {code}." if code else "")
    printed = process.output.last(MOST_LOG_CHARACTERS, hiding) + process.errors.last(200, hiding)
    return Ran(not ending, joined(printed.rstrip(), ending, sandbox.warning(), by="\n"))


def set_up_and_verify(tree: Tree, config: Config, lease: Lease) -> Ran:
    assert config.verify
    if config.setup and not (ran := run(tree, config.setup, config.timeout, lease)).passed:
        return Ran(False, joined(ran.log, "That was `setup`, so `verify` did not run.", by="\n"))
    return run(tree, config.verify, config.timeout, lease)


def secrets(tree: Tree) -> list[tuple[str, str]]:
    return secrets_in(tree.clone.checkout.root, tree.copied)


def secrets_in(root: Path, copied: Sequence[str]) -> list[tuple[str, str]]:
    """For a Mask: the runner's variables, and what is assigned in copied files such as `.env`."""
    found = list(os.environ.items())
    paths = (path for name in copied for path in chain([root / name], (root / name).rglob("*")))
    for path in islice(filter(os.path.isfile, paths), MOST_SCANNED_FILES):
        with suppress(OSError), path.open(errors="replace") as file:
            found += ASSIGNMENT.findall(file.read(MOST_SCANNED_BYTES))
    return found
