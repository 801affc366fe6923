"""Typed access to the objects of a JSON file, which remembers the fields that no reader asked for."""

import json
import re
from collections.abc import Iterator
from typing import Any

from claimboard.board.transfer.importing import vocabulary
from claimboard.board.transfer.importing.drafts import BadFile, Draft, Reading, excerpt
from claimboard.board.transfer.importing.readers.unknown_fields import may_hold_status

_NOT_SPACE = re.compile(r"\S")
_ROLES = vocabulary.by_spelling({"status": "stage, column", "ticked": "closed, closed at"})
_RESAVE = "Export the file again from the tool that wrote it, or mend that place."


def parse_json(text: str) -> Iterator[tuple[int, Any]]:
    """Each JSON value of the text, with its line: one for a JSON file, many for JSONL."""
    decoder = json.JSONDecoder(strict=False)
    start, end, line = 0, 0, 1
    while following := _NOT_SPACE.search(text, end):
        line += text.count("\n", start, following.start())
        start = following.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            where = f"line {error.lineno}, column {error.colno}"
            raise BadFile(f"The JSON is broken at {where}: {error.msg}.", _RESAVE) from error
        except (RecursionError, ValueError) as error:
            raise BadFile(
                f"The JSON at line {line} is too deep, or has too long a number.", _RESAVE
            ) from error
        yield line, value


class Record:
    def __init__(self, value: object, place: str) -> None:
        self.place = place = excerpt(place)
        if not isinstance(value, dict):
            raise BadFile(f"Expected a JSON object at {place}, but found {excerpt(repr(value))}.", _RESAVE)
        self.fields: dict[str, Any] = value
        self._spelled = {name.strip().lower(): name for name in value}
        self._unread = set(value)

    def get(self, *names: str) -> Any:
        """The first of these fields, in any letter case, that has a value."""
        present = [name if name in self.fields else self._spelled.get(name.lower()) for name in names]
        self._unread.difference_update(present)
        for name in present:
            if name and self.fields[name] not in (None, ""):
                return self.fields[name]
        return None

    def holds_list(self, name: str) -> bool:
        return isinstance(self.get(name), list)

    def flag(self, *names: str) -> bool:
        return vocabulary.tick(self.text(*names)) == "done"

    def status(self) -> str:
        """Under whichever name the record has one. Empty if no field is known to hold it."""
        if stated := self.text("status", "state"):
            return stated
        roles = {name: _ROLES.get(vocabulary.fold(name)) or vocabulary.column(name) for name in self.fields}
        named = [name for name, role in roles.items() if role == "status"]
        ticks = [name for name, role in roles.items() if role == "ticked"]
        ticked = [vocabulary.tick(text) or text for text in map(self.text, ticks)]
        if "done" in ticked:
            return "done"
        return (named and self.text(*named)) or next(iter(ticked), "todo" if named else "")

    def number(self, name: str) -> float:
        text = self.text(name)
        return float(text) if re.fullmatch(r"\d{1,20}(\.\d+)?", text) else 0

    def text(self, *names: str) -> str:
        return self.as_text(self.get(*names), names[0])

    def many(self, *names: str) -> list[Any]:
        value = self.get(*names)
        if isinstance(value, dict):
            value = value.get("nodes", [value])
        return [] if value is None else value if isinstance(value, list) else [value]

    def names(self, field: str, key: str) -> list[str]:
        """A list whose members are plain values, or objects that hold the value under `key`."""
        return [self.as_text(v.get(key) if isinstance(v, dict) else v, field) for v in self.many(field)]

    def as_text(self, value: object, name: str) -> str:
        if isinstance(value, dict | list):
            raise BadFile(f"Expected text in “{name}” at {self.place}, but found a list or object.", _RESAVE)
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        return "" if value is None else str(value).strip()

    def add_to(self, reading: Reading, draft: Draft) -> None:
        unread = {name: self.fields[name] for name in sorted(self._unread) if self.fields[name]}
        plain = () if draft.status else (name for name in unread if not isinstance(unread[name], dict | list))
        if doubt := next((name for name in plain if may_hold_status(name, [str(unread[name])])), None):
            draft.status = "backlog"
            reading.note("A field that is not known may be its status, so it is in the backlog", draft, doubt)
        reading.add(draft)
        reading.unmapped_fields.update(map(excerpt, unread))
