"""How a command fails: the server's refusals and its own, and the exit code of each."""

from enum import IntEnum
from typing import Any


class Exit(IntEnum):
    """docs/cli.md lists these. Scripts depend on the numbers."""

    FAILED = 1
    USAGE = 2
    NOTHING_READY = 3
    NOT_ALLOWED = 4
    NOT_FOUND = 5
    TAKEN = 6
    LEASE_LOST = 7
    TRY_LATER = 8
    TIMED_OUT = 124
    NO_SUCH_COMMAND = 127
    INTERRUPTED = 130


EXIT_OF_CODE = {
    "invalid_argument": Exit.USAGE,
    "too_large": Exit.USAGE,
    "nothing_ready": Exit.NOTHING_READY,
    "not_logged_in": Exit.NOT_ALLOWED,
    "unauthorized": Exit.NOT_ALLOWED,
    "forbidden": Exit.NOT_ALLOWED,
    "not_found": Exit.NOT_FOUND,
    "unknown_recipient": Exit.NOT_FOUND,
    "already_claimed": Exit.TAKEN,
    "blocked": Exit.TAKEN,
    "not_claimable": Exit.TAKEN,
    "step_half_done": Exit.TAKEN,
    "lease_lost": Exit.LEASE_LOST,
    "attention_queue_full": Exit.TRY_LATER,
    "paused": Exit.TRY_LATER,
    "spend_limit": Exit.TRY_LATER,
    "rate_limited": Exit.TRY_LATER,
    "unavailable": Exit.TRY_LATER,
    "unreachable": Exit.TRY_LATER,
    "no_such_command": Exit.NO_SUCH_COMMAND,
}


class Refused(Exception):
    """`body` has the code, the message, the hint and any further fields."""

    def __init__(self, body: dict[str, Any]) -> None:
        super().__init__(f"{body['error']}: {body['message']}")
        self.body = body
        self.code: str = body["error"]

    @property
    def exit_code(self) -> int:
        return EXIT_OF_CODE.get(self.code, Exit.FAILED)


def refusal(code: str, message: str, hint: str) -> Refused:
    """A command's own refusal, in the server's form."""
    return Refused({"error": code, "message": message, "hint": hint})
