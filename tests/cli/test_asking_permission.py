"""What a runner refuses by itself, since a person could not see all of it."""

import pytest

from claimboard.cli.runner.journal import Journal
from claimboard.cli.runner.masking import Mask
from claimboard.cli.runner.presets import permissions


@pytest.mark.parametrize(
    ("action", "why"),
    [
        ("""Bash: echo "TOKEN='";reboot;"'" """, permissions.HIDES_SOMETHING),
        ("""Bash: rm -r "TOKEN='" src "'" """, permissions.HIDES_SOMETHING),
        ("x" * (permissions.LONGEST_ACTION + 1), permissions.TOO_LONG),
    ],
    ids=["a command", "an argument", "too long"],
)
def test_nobody_is_asked_to_allow_what_they_cannot_see(action, why):
    asking = permissions.Permissions(None, {"claim": {"runId": "run"}}, Journal(None, "turn"), Mask([]))
    assert asking.ask(action, pytest.fail, passes_on_words=True) == permissions.Verdict(False, why)
