"""A person's comment that names an agent, as @name or @id, is sent to that agent."""

import re

from board import members
from board.delegation.mail import sending
from board.storage.transaction import Tx
from board.tables.members import Member
from board.tables.tasks import Task

CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
# Neither lies inside an address, a path or a longer word.
START = re.compile(r"(?<![\w/])@(?=\S)")
END = re.compile(r"(?![-./@]?\w)")
LONGEST_NAME_KEY = 200


def notify(tx: Tx, task: Task, comment: str) -> None:
    """An agent's own comment wakes nobody, or comments would be a way round the budget."""
    if tx.caller.is_person and "@" in comment:
        for agent_id in _agents_named(tx, comment):
            sending.from_person(tx, agent_id, comment, task.id, mentioned=True)


def _agents_named(tx: Tx, comment: str) -> list[str]:
    """Names may hold spaces, so each @ can be read in several ways, and the longest that is somebody's wins."""
    texts = START.split(members.name_key(CODE.sub(" ", comment)))[1:]
    mentions = [[text[: end.start()] for end in END.finditer(text, 1, LONGEST_NAME_KEY)] for text in texts]
    known = _members_called(tx, list({name for readings in mentions for name in readings}))
    named = []
    for readings in mentions:
        if fitting := [name for name in readings if name in known]:
            named.append(known[fitting[-1]])
    return list(dict.fromkeys(member.id for member in named if member.kind == "agent"))


def _members_called(tx: Tx, names: list[str]) -> dict[str, Member]:
    """By name or by id. An agent wins over a person of the same name, and an id over both."""
    by_name: list[Member] = tx.all(
        """SELECT id, kind, name_key FROM members WHERE workspace_id = :workspace AND removed_at IS NULL
           AND kind IN ('person', 'agent') AND name_key IN :names ORDER BY kind DESC""",
        names=names,
    )
    known = {member.name_key: member for member in by_name}
    ids = [name for name in names if name.startswith("agt_")]
    return known | {id: agent for id in ids if (agent := tx.find(Member, id)) and agent.removed_at is None}
