"""The JSON that Trello exports for a board, or for one card."""

import re
from collections import defaultdict
from typing import Any

from claimboard.board.transfer.importing import vocabulary
from claimboard.board.transfer.importing.drafts import Draft, Reading, describe
from claimboard.board.transfer.importing.readers import priorities
from claimboard.board.transfer.importing.readers.records import Record

_TRELLO_ID = re.compile("[0-9a-f]{24}")
# The rest of a card's many fields are Trello's own bookkeeping.
_WORTH_REPORTING = ("idMembers", "attachments", "customFieldItems", "start")


def is_trello(document: Record) -> bool:
    return (document.holds_list("lists") and document.holds_list("cards")) or bool(document.get("idList"))


def read_trello(board: Record) -> Reading:
    reading = Reading("trello")
    lists = {each.text("id"): each for each in _in_order(board.many("lists"), "list")}
    places = {id: place for place, id in enumerate(lists)}
    checklists = defaultdict(list)
    for checklist in _in_order(board.many("checklists"), "checklist"):
        checklists[checklist.text("idCard")].append(checklist)
    cards = _in_order([board.fields] if board.get("idList") else board.many("cards"), "card")
    for card in sorted(cards, key=lambda card: places.get(card.text("idList"), len(places))):
        if card.flag("isTemplate") or card.text("cardRole") == "separator":
            reading.skip("A template or a separator is not a task", card.place, card.text("name"))
            continue
        own = checklists.get(card.text("id")) or _in_order(card.many("checklists"), "checklist")
        draft = _draft(card, lists.get(card.text("idList"), Record({}, "no list")), own)
        draft.archived |= board.flag("closed")
        reading.add(draft)
        reading.unmapped_fields.update(name for name in _WORTH_REPORTING if card.get(name))
    actions = (Record(action, "an action") for action in board.many("actions"))
    reading.unmapped_fields["comments"] = sum(action.text("type") == "commentCard" for action in actions)
    return reading


def _draft(card: Record, its_list: Record, checklists: list[Record]) -> Draft:
    """The list's name is the status. One that is no known status is also kept as a label."""
    id, stage = card.text("id"), its_list.text("name")
    colours = card.names("labels", "color")
    labels = [name or colour for name, colour in zip(card.names("labels", "name"), colours, strict=True)]
    return Draft(
        place=card.place,
        ref=id,
        global_id=f"trello:{id}" if _TRELLO_ID.fullmatch(id) else "",
        title=card.text("name"),
        description=describe(card.text("desc"), ((each.text("name"), _ticks(each)) for each in checklists)),
        status="done" if card.flag("dueComplete") else stage or "in no list",
        archived=card.flag("closed") or its_list.flag("closed"),
        priority=priorities.among_labels(labels),
        labels=labels if vocabulary.stage(stage) else [stage, *labels],
        due=card.text("due"),
        url=card.text("shortUrl", "url"),
    )


def _ticks(checklist: Record) -> str:
    items = _in_order(checklist.many("checkItems"), "checklist item")
    return "\n".join(
        f"- [{'x' if each.text('state') == 'complete' else ' '}] {each.text('name')}" for each in items
    )


def _in_order(values: list[Any], kind: str) -> list[Record]:
    records = [Record(value, f"{kind} {number}") for number, value in enumerate(values, 1)]
    return sorted(records, key=lambda record: record.number("pos"))
