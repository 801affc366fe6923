import re

from claimboard.board.core.event_types import EVENT_TYPES
from tests.support import ROOT


def test_a_webhook_can_subscribe_to_each_type_that_is_logged_by_name():
    source = "".join(file.read_text() for file in (ROOT / "src/claimboard/board").rglob("*.py"))
    logged = set(re.findall(r'log\(\s*tx,\s*"([a-z_.]+)"', source))
    assert "task.created" in logged
    assert not logged - EVENT_TYPES.keys(), "Add them to board/core/event_types.py"


def test_the_manual_lists_every_type():
    manual = (ROOT / "docs/notifications.md").read_text()
    listed = re.findall(r"(?m)^\| `(.+)` \| (.+) \|$", manual.partition("## Event types")[2])
    assert dict(listed) == EVENT_TYPES
