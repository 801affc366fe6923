"""What a notification says to a person."""

import unicodedata
from dataclasses import dataclass
from typing import Any

from claimboard.board.core.inbox_kinds import KINDS, page_of
from claimboard.board.notifications.attempts import SUMMARY, Parcel

MOST_IN_A_DIGEST = 30


@dataclass(frozen=True)
class Alert:
    title: str  # Holds nobody's text, so it is safe in any header.
    body: str
    path: str
    tag: str
    links: tuple[tuple[str, str], ...] = ()  # For an e-mail: each has a line of text, and a path.


def alert(parcel: Parcel) -> Alert:
    item = parcel.item
    if parcel.event and parcel.event.type == SUMMARY:
        return _summary(parcel.event.data)
    if item is None:
        return Alert("A test from Claimboard", "Notifications reach you here.", "/inbox", "test")
    text = _plain_line(item.text, 500)
    path = page_of(item.id)
    if parcel.task_key is None:
        return Alert(f"Claimboard {KINDS[item.kind].headline}", text, path, item.id)
    return Alert(
        f"{parcel.task_key} {KINDS[item.kind].headline}",
        f"{_plain_line(parcel.task_title or '', 120)}\n{text}",
        path,
        item.id,
    )


def _summary(told: dict[str, Any]) -> Alert:
    links = tuple(
        (_plain_line(f"{name.capitalize()}: {_about(each)}{each['text']}", 400), each["path"])
        for name in ("waiting", "failed", "halted", "done")
        for each in told[name]
    )
    return Alert("Your daily summary", told["headline"], "/activity", "summary", links)


def _about(entry: dict[str, Any]) -> str:
    return f"{entry['key']} {_plain_line(entry['title'], 100)}. " if entry["key"] else ""


def digest(parcels: list[Parcel], workspace: str, base_url: str) -> tuple[str, str]:
    """The subject and the text of one e-mail. Others' words are set off as quotations."""
    alerts = list({each.tag: each for each in map(alert, parcels)}.values())
    subject = alerts[0].title if len(alerts) == 1 else f"{len(alerts)} things wait for you"
    parts = [
        "\n".join([each.title, *(f"> {line}" for line in each.body.splitlines()), base_url + each.path])
        + "".join(f"\n\n> {text}\n{base_url}{path}" for text, path in each.links)
        for each in alerts[:MOST_IN_A_DIGEST]
    ]
    if len(alerts) > MOST_IN_A_DIGEST:
        parts.append(f"And {len(alerts) - MOST_IN_A_DIGEST} more: {base_url}/inbox")
    parts.append(f"-- \nFrom the workspace {_plain_line(workspace, 100)} at {base_url}")
    return f"[Claimboard] {subject}", "\n\n".join(parts)


def without_markup(text: str) -> str:
    """For chat services, some of which act on mentions and links even in plain text."""
    for opener in ("@", "<", "]"):
        text = text.replace(opener, f"{opener}\N{ZERO WIDTH SPACE}")
    return text


def _plain_line(text: str, most: int) -> str:
    """One short line, with no character that steers a terminal or hides and reorders text."""
    line = " ".join(text[: most * 2].split())
    line = "".join(char for char in line if unicodedata.category(char) not in ("Cc", "Cf"))
    return line if len(line) <= most else f"{line[: most - 1]}…"
