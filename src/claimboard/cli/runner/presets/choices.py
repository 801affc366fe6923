"""The presets by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from claimboard.cli.runner.presets import claude, codex, gemini
from claimboard.cli.runner.presets.acp_usage import Counter
from claimboard.cli.runner.presets.sitting import Sitting


@dataclass(frozen=True)
class Preset:
    program: str | None  # None if the user names it.
    flags: Callable[[str, Sequence[str]], list[str]]  # From the server's address, and the user's own.
    drive: Callable[[Sitting], None]  # Runs the program once, and reads what it reports into the sitting.
    resumes_elsewhere: bool  # It is known to go on with a conversation in a folder where that did not begin.


def _by_protocol(counter: type[Counter], sitting: Sitting) -> None:
    from claimboard.cli.runner.presets import acp_client  # The SDK takes a second to import.

    acp_client.drive(sitting, counter(sitting))


PRESETS = {
    "claude": Preset("claude", claude.flags, claude.drive, resumes_elsewhere=True),
    "codex": Preset("codex", codex.flags, codex.drive, resumes_elsewhere=True),
    "gemini": Preset(
        "gemini", gemini.flags, partial(_by_protocol, gemini.GeminiCounter), resumes_elsewhere=False
    ),
    "acp": Preset(None, lambda _, own: list(own), partial(_by_protocol, Counter), resumes_elsewhere=False),
}
