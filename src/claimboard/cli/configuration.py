"""For the commands that run on the server's machine: its settings, and the problems that a user can mend."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from claimboard.cli.output import note
from claimboard.cli.refusals import Exit
from claimboard.cli.session import given

if TYPE_CHECKING:
    from claimboard.board.basics.settings import Settings


@contextmanager
def plainly() -> Iterator[None]:
    """Ends with a plain message when the problem is one that the user can mend."""
    from claimboard.board.basics.refusals import CannotStart, Refusal

    try:
        yield
    except (CannotStart, Refusal) as problem:
        note(f"claimboard: {problem}")
        sys.exit(Exit.FAILED)


@contextmanager
def configured(**options: Any) -> Iterator["Settings"]:
    """The settings, with these options over the environment."""
    from pydantic import ValidationError

    from claimboard.board.basics.refusals import CannotStart
    from claimboard.board.basics.settings import Settings

    with plainly():
        try:
            settings = Settings(**given(**options))
        except ValidationError as error:
            faults = (
                f"CLAIMBOARD_{str(fault['loc'][0]).upper()}: {fault['msg'].removeprefix('Value error, ')}."
                for fault in error.errors()
            )
            raise CannotStart(" ".join(faults)) from None
        yield settings
