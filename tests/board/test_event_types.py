import re
from pathlib import Path

from board.notifications.event_types import EVENT_TYPES
from board.storage.sql import Sql

ROOT = Path(__file__).parents[2]


def test_a_webhook_can_subscribe_to_each_type_that_is_logged_by_name():
    source = "".join(file.read_text() for file in (ROOT / "board").rglob("*.py"))
    logged = set(re.findall(r'log\(\s*tx,\s*"([a-z_.]+)"', source))
    assert "task.created" in logged
    assert not logged - EVENT_TYPES.keys(), "Add them to board/notifications/event_types.py"


def test_the_manual_lists_every_type():
    manual = (ROOT / "docs/notifications.md").read_text()
    listed = re.findall(r"(?m)^\| `(.+)` \| (.+) \|$", manual.partition("## Event types")[2])
    assert dict(listed) == EVENT_TYPES


def test_with_no_webhook_a_transaction_gains_one_read(person, monkeypatch):
    statements, run = [], Sql.run
    monkeypatch.setattr(
        Sql, "run", lambda sql, text, /, **values: statements.append(text) or run(sql, text, **values)
    )
    person.create_tasks(tasks=[{"title": "A task"}] * 5)
    assert len([text for text in statements if "receivers" in text or "deliveries" in text]) == 1
