"""Declares an operation once. Its MCP tool, its REST route and its reference entry all come from this."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, TypeVar, get_type_hints

from claimboard.board.basics.refusals import forbidden
from claimboard.board.basics.shapes import Input, Output, Write
from claimboard.board.storage.transaction import Caller, Tx

RuleT = TypeVar("RuleT", bound=Callable[[Tx, Any], Output])


class Who(StrEnum):
    ANYONE = "agents and people"
    AGENTS = "agents"
    PEOPLE = "people"
    OWNER = "the owner"


@dataclass(frozen=True)
class Operation:
    name: str
    description: str
    who: Who
    is_tool: bool
    writes: bool
    takes: type[Input]
    gives: type[Output]
    rule: Callable[[Tx, Any], Output]

    def admit(self, caller: Caller) -> None:
        admitted = {
            Who.ANYONE: True,
            Who.AGENTS: not caller.is_person,
            Who.PEOPLE: caller.is_person,
            Who.OWNER: caller.is_owner,
        }
        if not admitted[self.who]:
            raise forbidden(f"Only {self.who} may call {self.name}.", f"Leave this to {self.who}.")


DECLARED: dict[str, Operation] = {}


def operation(who: Who, *, tool: bool = False) -> Callable[[RuleT], RuleT]:
    """Declares `rule(tx, args) -> result`. Its docstring is what callers read; it writes if `args` is a Write."""

    def declare(rule: RuleT) -> RuleT:
        types = get_type_hints(rule)
        DECLARED[rule.__name__] = Operation(
            name=rule.__name__,
            description=" ".join((inspect.getdoc(rule) or "").split()),
            who=who,
            is_tool=tool,
            writes=issubclass(types["args"], Write),
            takes=types["args"],
            gives=types["return"],
            rule=rule,
        )
        return rule

    return declare
