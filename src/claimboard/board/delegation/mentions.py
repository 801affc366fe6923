"""A person's comment that names an agent, as @name or @id, is sent to that agent."""

import re
from dataclasses import dataclass, field
from difflib import get_close_matches

from claimboard.board.core import members
from claimboard.board.delegation import sending
from claimboard.board.policy import rights
from claimboard.board.storage.tables.members import Member
from claimboard.board.storage.tables.tasks import Task
from claimboard.board.storage.transaction import Tx

CODE = re.compile(r"```.*?```|`[^`\n]*`", re.DOTALL)
# An address, a path or a package's scope names nobody.
MENTION = r"(?<![\w/])@({})(?![-./@]?\w)"
ANY_NAME = r"\w{1,100}(?:[-.]\w{1,100}){0,5}"
MOST_EXPLAINED = 3


@dataclass
class Mentions:
    agents: list[Member] = field(default_factory=list)
    unsent: str | None = None  # Why some of the names sent nothing.


def read(tx: Tx, comment: str) -> Mentions:
    """Names may hold spaces, so the longest that fits wins."""
    if not rights.may_mention(tx.caller) or "@" not in comment:
        return Mentions()
    everyone: list[Member] = tx.all(
        """SELECT id, kind, name, name_key FROM members WHERE workspace_id = :workspace AND removed_at IS NULL
           ORDER BY kind DESC"""
    )
    known = {member.name_key: member for member in everyone} | {member.id: member for member in everyone}
    names = "|".join([*map(re.escape, sorted(known, key=len, reverse=True)), ANY_NAME])
    found = dict.fromkeys(re.findall(MENTION.format(names), members.name_key(CODE.sub(" ", comment))))
    agents = {known[name].id: known[name] for name in found if name in known and known[name].kind == "agent"}
    unknown = [name for name in found if name not in known][:MOST_EXPLAINED]
    return Mentions(list(agents.values()), " ".join(_explain(name, everyone) for name in unknown) or None)


def send(tx: Tx, task: Task, comment: str, mentions: Mentions) -> None:
    for agent in mentions.agents:
        sending.from_person(tx, agent.id, comment, task.id, mentioned=True)


def _explain(name: str, everyone: list[Member]) -> str:
    agents = {member.name_key: member.name for member in everyone if member.kind == "agent"}
    guess = "".join(f" Did you mean @{agents[key]}?" for key in get_close_matches(name, agents, n=1))
    return f"No agent is called @{name}, so that sent nothing.{guess}"
