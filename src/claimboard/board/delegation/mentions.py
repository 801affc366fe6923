"""A person's comment that names an agent, as @name or @id, is sent to that agent."""

import re

from claimboard.board.core import members
from claimboard.board.delegation import sending
from claimboard.board.policy import rights
from claimboard.board.storage.tables.members import Member
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)


def notify(tx: Tx, task: Task, comment: str) -> None:
    if rights.may_mention(tx.caller) and "@" in comment:
        for agent_id in _agents_named(tx, comment):
            sending.from_person(tx, agent_id, comment, task.id, mentioned=True)


def _agents_named(tx: Tx, comment: str) -> list[str]:
    """Names may hold spaces, so the longest that fits wins. An address, a path or code names nobody."""
    everyone: list[Member] = tx.all(
        """SELECT id, kind, name_key FROM members WHERE workspace_id = :workspace AND removed_at IS NULL
           ORDER BY kind DESC"""
    )
    known = {member.name_key: member for member in everyone} | {member.id: member for member in everyone}
    names = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    found = re.findall(rf"(?<![\w/])@({names})(?![-./@]?\w)", members.name_key(CODE.sub(" ", comment)))
    return list(dict.fromkeys(known[name].id for name in found if known[name].kind == "agent"))
