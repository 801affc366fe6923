"""One line of `claimboard doctor`, in the form in which the server gives its own."""

from claimboard.cli.prose import Json
from claimboard.cli.refusals import Refused


def finding(part: str, state: str, seen: str, mend: str = "") -> Json:
    return {"part": part, "state": state, "seen": seen, "mend": mend}


def failure(part: str, refused: Refused, mend: str = "") -> Json:
    return finding(part, "failed", refused.body["message"], mend or refused.body["hint"])
